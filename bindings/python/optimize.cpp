// The optimisers, on functions written in Python. They keep the GIL, since most of their time is
// spent in those functions, and whatever one raises unwinds through the core unchanged.
#include "fenchel/optimize.hpp"

#include <utility>

#include "parts.hpp"

namespace fenchel::python {
namespace {

using namespace optimize;

void fill(View out, const py::handle& array) {
  const auto table = array.cast<Table>();
  require(table.size() == out.size(), "expected ", out.size(), " numbers, but got ", table.size());
  std::copy_n(table.data(), out.size(), out.data());
}

// evaluate(x, wants_gradient) returns the value, and the gradient if the value is finite.
Function function_from(py::object evaluate) {
  return [evaluate = std::move(evaluate)](ConstView x, View* gradient) {
    const py::tuple answer = evaluate(to_array(x), gradient != nullptr);
    if (gradient && !answer[1].is_none()) fill(*gradient, answer[1]);
    return answer[0].cast<double>();
  };
}

// A penalty that is known by its prox(v, step), and its value(x).
class OwnPenalty : public Penalty {
 public:
  explicit OwnPenalty(const py::tuple& functions)
      : Penalty({}), prox_(functions[0]), value_(functions[1]) {}

  double value(ConstView w) const override { return value_(to_array(w)).cast<double>(); }
  // As its step vanishes, a prox becomes the projection onto the penalty's domain.
  void make_feasible(View w) const override {
    fill(w, prox_(to_array(read(w)), epsilon * epsilon));
  }
  void argmin(View linear, const PerItem& curvature) const override {
    curvature.divide(linear);
    fill(linear, prox_(to_array(read(linear)), 1 / curvature[0]));
  }

 private:
  py::object prox_;
  py::object value_;
};

// Makes settings, and owns the penalties that they point to.
class Reader {
 public:
  explicit Reader(MakePenalty named) : named_(named) {}

  Settings operator()(const py::dict& keywords, ConstView x) {
    Settings settings;
    read_keyword(keywords, "method", settings.method);
    read_keyword(keywords, "lipschitz", settings.lipschitz);
    read_keyword(keywords, "tol", settings.tol);
    read_keyword(keywords, "max_iter", settings.max_iter);
    read_keyword(keywords, "precision", settings.precision);
    py::object prox;
    read_keyword(keywords, "prox", prox);
    if (prox) {
      penalties_.push_back(py::isinstance<py::dict>(prox) ? named_(prox, x.rows(), x.cols())
                                                          : std::make_unique<OwnPenalty>(prox));
      settings.penalty = penalties_.back().get();
    }
    py::object callback;
    read_keyword(keywords, "callback", callback);
    if (callback) {
      settings.callback = [callback](ConstView now, double value) {
        return callback(to_array(now), value).cast<bool>();
      };
    }
    return settings;
  }

 private:
  MakePenalty named_;
  std::vector<std::unique_ptr<Penalty>> penalties_;
};

py::list list_of(const Blocks& blocks) {
  py::list arrays;
  for (const Matrix& block : blocks) arrays.append(to_array(view(block)));
  return arrays;
}

py::dict summary_of(const Summary& summary) {
  py::dict fields;
  fields["fun"] = summary.value;
  fields["residual"] = summary.residual;
  fields["nit"] = summary.iterations;
  fields["nfev"] = summary.evaluations;
  fields["njev"] = summary.gradients;
  fields["status"] = int(summary.ending);
  return fields;
}

py::dict to_python(const Minimum& minimum) {
  py::dict fields = summary_of(minimum);
  fields["x"] = to_array(view(minimum.x));
  fields["jac"] = to_array(view(minimum.gradient));
  return fields;
}

py::dict alternate_in_python(Reader& read_settings, const py::object& restricted,
                             const py::list& x0, const py::list& keywords, Index max_iter,
                             const py::object& callback) {
  Blocks blocks;
  AlternateSettings settings{{}, max_iter, {}};
  for (std::size_t b = 0; b < x0.size(); ++b) {
    blocks.emplace_back(view_of(x0[b].cast<Table>()));
    settings.blocks.push_back(read_settings(keywords[b], read(blocks.back())));
  }
  if (!callback.is_none()) {
    settings.callback = [&](const Blocks& now, double value) {
      return callback(list_of(now), value).cast<bool>();
    };
  }
  const BlockMinimum result =
      alternate([&](const Blocks& now,
                    Index which) { return function_from(restricted(list_of(now), which)); },
                std::move(blocks), std::move(settings));
  py::dict fields = summary_of(result);
  fields["x"] = list_of(result.x);
  return fields;
}

}  // namespace

void bind_optimize(py::module_& module, MakePenalty penalty) {
  module.def(
      "minimize", [=](const py::object& evaluate, const Table& x0, const py::dict& keywords) {
        Reader read_settings(penalty);
        return to_python(
            minimize(function_from(evaluate), view_of(x0), read_settings(keywords, view_of(x0))));
      });
  module.def(
      "continuation", [=](const py::object& smoothed, const Table& x0, const py::dict& keywords,
                          double mu, double mu_min, double shrink) {
        Reader read_settings(penalty);
        const SmoothedMinimum result =
            continuation([&](double now) { return function_from(smoothed(now)); }, view_of(x0),
                         {mu, mu_min, shrink}, read_settings(keywords, view_of(x0)));
        py::dict fields = to_python(result);
        fields["mu"] = result.mu;
        return fields;
      });
  module.def(
      "alternate", [=](const py::object& restricted, const py::list& x0, const py::list& keywords,
                       Index max_iter, const py::object& callback) {
        Reader read_settings(penalty);
        return alternate_in_python(read_settings, restricted, x0, keywords, max_iter, callback);
      });
  module.def("prox", [=](const py::dict& keywords, const Table& v, double step) {
    Matrix point = view_of(v) / step;
    require_finite("v / step", std::span(point.data(), point.size()));
    penalty(keywords, point.rows(), point.cols())->argmin(view(point), 1 / step);
    return to_array(read(point));
  });
  module.def("penalty_value", [=](const py::dict& keywords, const Table& x, double precision) {
    Matrix point = view_of(x);
    require_finite("x", std::span(point.data(), point.size()));
    const auto made = penalty(keywords, point.rows(), point.cols());
    made->make_feasible(view(point));
    const bool is_feasible = (point - view_of(x)).norm() <= 4 * precision * point.norm();
    return is_feasible ? made->value(read(point)) : infinity;
  });
}

}  // namespace fenchel::python
