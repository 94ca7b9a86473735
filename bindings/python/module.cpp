// The Python extension. Each function releases the GIL while the core works.
#include "../shared/survival.hpp"
#include "arguments.hpp"
#include "backends.hpp"
#include "parts.hpp"
#include "results.hpp"
#include "scipy_blas.hpp"

namespace fenchel::python {
namespace {

py::dict path_in_python(const py::object& X, const py::object& y, const py::dict& keywords,
                        std::vector<double> lambds, Index n_lambdas,
                        std::optional<double> min_ratio, double lambd2_ratio, double lambd3_ratio,
                        const py::object& on_fit) {
  const Input matrix(X);
  const Values targets = values(y);
  const Options asked = options(keywords);
  PathOptions grid{std::move(lambds), n_lambdas, min_ratio, lambd2_ratio, lambd3_ratio, {}};
  if (!on_fit.is_none()) {
    grid.on_fit = [&](Index done, Index all) {
      const Gil gil;
      on_fit(done, all);
    };
  }
  return to_python(without_gil([&] { return path(*matrix, targets, asked, grid); }));
}

py::dict solve_in_python(const py::object& X, const py::object& y, const py::dict& keywords) {
  const Input matrix(X);
  const Values targets = values(y);
  const Options asked = options(keywords);
  return to_python(without_gil([&] { return solve(*matrix, targets, asked); }));
}

py::tuple certify_in_python(const py::object& X, const py::object& y, const py::dict& keywords,
                            const py::object& coef, const py::object& intercept, bool lipschitz) {
  const Input matrix(X);
  const std::array arrays{values(y), values(coef), values(intercept)};
  const Options asked = options(keywords);
  const Certificate proof = without_gil([&] {
    return certify(*matrix, arrays[0], arrays[1], arrays[2], asked,
                   lipschitz ? CertifyMethod::lipschitz : CertifyMethod::tight);
  });
  return py::make_tuple(proof.objective, proof.gap, proof.relative_gap);
}

py::dict summarize_in_python(const py::object& X, const py::object& y, const py::dict& keywords,
                             const py::object& coef, const py::object& intercept, std::string cov,
                             const py::object& clusters, Indices only) {
  const Input matrix(X);
  const std::array arrays{values(y), values(coef), values(intercept)};
  const Options problem = options(keywords);
  const SummaryOptions asked{std::move(cov), values(clusters), std::move(only)};
  return to_python(without_gil(
      [&] { return summarize(*matrix, arrays[0], arrays[1], arrays[2], problem, asked); }));
}

Doubles predict_in_python(const py::object& X, const Doubles& coef, const Doubles& intercept,
                          int threads) {
  const Input matrix(X);
  const Index k = intercept.size();
  require(coef.ndim() == 2 && coef.shape(1) == k && k > 0,
          "coef and intercept disagree in their number of outputs");
  Doubles scores({matrix->rows(), k});
  const View out(scores.mutable_data(), matrix->rows(), k);
  without_gil([&] {
    predict(Context(threads, check_signals), *matrix, {coef.data(), coef.shape(0), k},
            intercept.data(), out);
  });
  return scores;
}

Doubles loss_values_in_python(const py::dict& keywords, const Doubles& y, const Doubles& scores) {
  require(y.size() == scores.size(), "y and the scores disagree in size");
  Doubles losses(y.size());
  bindings::loss_values(options(keywords), std::span(y.data(), y.size()), scores.data(),
                        losses.mutable_data());
  return losses;
}

// `scores` has a row for each model.
Doubles cox_deviances(const Doubles& y, const py::dict& keywords, const Doubles& scores) {
  const bindings::Survival survival(values(y), options(keywords));
  require(scores.ndim() == 2 && scores.shape(1) == y.shape(0), "y and the scores disagree in size");
  Doubles deviances(scores.shape(0));
  for (Index model = 0; model < scores.shape(0); ++model)
    deviances.mutable_at(model) = survival.deviance(scores.data(model));
  return deviances;
}

Doubles cox_baseline(const Doubles& y, const py::dict& keywords, const Doubles& scores) {
  const bindings::Survival survival(values(y), options(keywords));
  require(scores.size() == y.shape(0), "y and the scores disagree in size");
  return to_array(read(survival.baseline(scores.data())));
}

std::unique_ptr<Penalty> named_penalty(const py::dict& keywords, Index features, Index outputs) {
  const detail::PenaltyFamily family(options(keywords), features, outputs);
  return family.make(family.given);
}

}  // namespace
}  // namespace fenchel::python

PYBIND11_MODULE(FENCHEL_MODULE, module) {
  using namespace fenchel::python;
  load_scipy_blas();
  py::register_local_exception<fenchel::DuplicateEntries>(module, "DuplicateEntries",
                                                          PyExc_ValueError);
  // A daemon thread that is told to stop ends quietly on SystemExit.
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(std::move(error));
    } catch (const fenchel::Interrupted&) {
      PyErr_SetString(PyExc_SystemExit, "the fit was stopped, since Python is exiting");
    }
  });
  module.def("stop_other_threads", [] { exiting_thread = std::this_thread::get_id(); });
  module.def("require_shape", fenchel::require_shape);
  module.def("require_size", fenchel::detail::require_size);
  module.def("solve", solve_in_python);
  module.def("certify", certify_in_python);
  module.def("summarize", summarize_in_python);
  module.def("path", path_in_python);
  module.def("predict", predict_in_python);
  bind_low_rank(module, local_design);
  bind_optimize(module, named_penalty);
  module.def("classifies", fenchel::bindings::classifies);
  module.def("loss_values", loss_values_in_python);
  module.def("cox_deviances", cox_deviances);
  module.def("cox_baseline", cox_baseline);
  py::dict losses;
  for (const auto& loss : fenchel::loss_table) {
    const py::dict fields;
    losses[loss.name] = fields;
    fenchel::bindings::for_each_text(loss, [&](auto name, auto text) { fields[name] = text; });
  }
  module.attr("losses") = losses;
  module.def("max_threads", [] { return fenchel::Context().threads(); });
  module.attr("max_classes") = fenchel::detail::Samples::max_classes;
  module.attr("most_lambdas") = fenchel::most_lambdas;
  module.attr("level") = fenchel::simd::level;
#ifdef _OPENMP
  module.attr("openmp") = true;
#else
  module.attr("openmp") = false;
#endif
}
