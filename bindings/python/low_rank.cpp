// Low-rank models. Each function releases the GIL while the core works.
#include "fenchel/low_rank.hpp"

#include "parts.hpp"

namespace fenchel::python {
namespace {

LowRankOptions options_from(const py::dict& keywords) {
  LowRankOptions options;
  read_keyword(keywords, "rank", options.rank);
  read_keyword(keywords, "loss", options.loss);
  read_keyword(keywords, "lambda_x", options.lambda_x);
  read_keyword(keywords, "alpha_x", options.alpha_x);
  read_keyword(keywords, "lambda_y", options.lambda_y);
  read_keyword(keywords, "alpha_y", options.alpha_y);
  read_keyword(keywords, "nonnegative", options.nonnegative);
  read_keyword(keywords, "biases", options.biases);
  read_keyword(keywords, "lambda_bias", options.lambda_bias);
  read_keyword(keywords, "tol", options.tol);
  read_keyword(keywords, "max_iters", options.max_iters);
  read_keyword(keywords, "certify", options.certify);
  read_keyword(keywords, "init_x", options.init_x);
  read_keyword(keywords, "init_y", options.init_y);
  read_keyword(keywords, "init_row_effects", options.init_row_effects);
  read_keyword(keywords, "init_column_effects", options.init_column_effects);
  read_keyword(keywords, "n_threads", options.n_threads);
  read_keyword(keywords, "random_state", options.random_state);
  options.interrupted = check_signals;
  py::object callback;
  read_keyword(keywords, "callback", callback);
  if (callback) {
    options.callback = [function = py::handle(callback)](double objective) {
      const Gil gil;
      return bool(py::bool_(function(objective)));
    };
  }
  return options;
}

py::dict to_python(const LowRankResult& result) {
  py::dict fields;
  fields["x"] = to_array(view(result.x));
  fields["y"] = to_array(view(result.y));
  fields["mean"] = result.mean;
  fields["row_effects"] = to_array(view(result.row_effects));
  fields["column_effects"] = to_array(view(result.column_effects));
  fields["history"] = to_array(result.history);
  fields["converged"] = result.converged;
  if (result.gap) {
    fields["gap"] = result.gap->proven;
    fields["estimated_gap"] = result.gap->estimated;
  }
  return fields;
}

}  // namespace

void bind_low_rank(py::module_& module, MakeDesign design) {
  module.def("fit_low_rank", [=](const py::object& X, const py::dict& keywords) {
    const auto matrix = design(X);
    const LowRankOptions options = options_from(keywords);
    return to_python(without_gil([&] { return fit_low_rank(*matrix, options); }));
  });
  module.def("embed_rows", [=](const py::object& X, const Table& y, const py::dict& keywords) {
    const auto matrix = design(X);
    const LowRankOptions options = options_from(keywords);
    const Matrix factor = view_of(y);
    return to_array(read(without_gil([&] { return embed_rows(*matrix, factor, options); })));
  });
}

}  // namespace fenchel::python
