// Minimises a quadratic model plus a penalty that has no blocks, by FISTA.
#pragma once

#include <utility>

#include "fenchel/solvers/batch/proximal_gradient.hpp"
#include "fenchel/solvers/quadratic/quadratic_model.hpp"

namespace fenchel {

class AcceleratedDescent : private SmoothPart {
 public:
  explicit AcceleratedDescent(QuadraticModel& model) : model_(model) {}

  // Until a step is only the share `reduction` as long as the first, or the `budget` is spent.
  // Returns the cost.
  double run(const Context& context, const Penalty& penalty, double reduction, double budget) {
    const Vector& curvature = model_.curvature();
    const Index p = model_.features();
    const Metric metric{PerItem(Vector(curvature.head(p))),
                        model_.has_intercept() ? curvature[p] : 0};
    ProximalGradient method(*this, penalty, metric, 1, Model(model_.point()), true);
    const double target = method.step() * reduction * reduction + 10 * model_.noise();
    const double step_cost = model_.sweep_cost() + 500 + 30 * double(p * model_.outputs());
    double spent = step_cost;
    for (; spent < budget && method.step() > target; spent += step_cost) context.poll();
    model_.set_point(method.point());
    return spent;
  }

 private:
  // The gradient is linear, so the one ahead follows from those at the last two points.
  Values try_point(const Model& point, double momentum, Model& gradient) override {
    model_.set_point(point);
    gradient = trial_slopes_ = model_.slopes();
    const double value = model_.value(gradient);
    if (momentum == 0) return {value, value};
    gradient.all() += momentum * (trial_slopes_.all() - slopes_.all());
    const double gain =
        ((gradient.all() + trial_slopes_.all()) * (point.all() - point_.all())).sum();
    return {value, value + momentum * gain / 2};
  }

  void accept() override {
    point_ = model_.point();
    std::swap(slopes_, trial_slopes_);
  }

  QuadraticModel& model_;
  Model point_;
  Model slopes_;
  Model trial_slopes_;
};

}  // namespace fenchel
