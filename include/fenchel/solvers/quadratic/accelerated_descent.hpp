// Minimises a quadratic model plus a penalty that has no blocks, by FISTA and Newton steps.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "fenchel/solvers/batch/proximal_gradient.hpp"
#include "fenchel/solvers/quadratic/quadratic_model.hpp"
#include "fenchel/solvers/quadratic/semismooth_step.hpp"

namespace fenchel::detail {

class AcceleratedDescent : private SmoothPart {
 public:
  explicit AcceleratedDescent(QuadraticModel& model) : model_(model) {}

  // Until a step is only the share `reduction` as long as the first, or the `budget` is spent.
  // Returns the cost.
  double run(const Context& context, const Penalty& penalty, double reduction, double budget) {
    const double step_cost = model_.cycle_cost() + 500 + 30 * double(model_.point().all().size());
    SemismoothStep newton(model_, penalty);
    std::optional<double> target;
    double spent = 0;
    // Whenever FISTA has cost as much as a Newton step would, it starts again from one.
    for (bool done = false; !done && spent < budget;) {
      ProximalGradient method(*this, penalty, model_.metric(), 1, Model(model_.point()), true);
      const double allowed =
          std::min(budget, spent + std::max(20 * step_cost, target ? newton.cost() : 0));
      for (; !done && spent < allowed; spent += step_cost) {
        context.poll();
        const double length = method.step();
        if (!target) target = length * reduction * reduction + 10 * model_.noise();
        done = !(length > *target);
      }
      model_.set_point(method.point());
      if (done || spent < newton.cost()) continue;
      spent += newton.cost();
      newton.take(context);
    }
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

}  // namespace fenchel::detail
