// A Newton step for a quadratic model plus any penalty: on the fixed point of the proximal gradient
// map, whose Jacobian comes from differences. It does for groups, runs and balls what FaceNewton
// does for separable penalties.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "fenchel/solvers/batch/proximal_gradient.hpp"
#include "fenchel/solvers/quadratic/quadratic_model.hpp"

namespace fenchel::detail {

class SemismoothStep {
 public:
  SemismoothStep(QuadraticModel& model, const Penalty& penalty)
      : model_(model), penalty_(penalty) {}

  // For the model's point as it is now; infinite if the step is not to be had.
  double cost() const {
    const auto size = double((model_.point().all() != 0).count() + model_.outputs());
    if (!model_.has_entries() || size > 1000) return infinity;
    return 0.2 * size * size * size + 30 * (size + 30) * double(model_.point().all().size()) +
           30 * model_.cycle_cost();
  }

  // Moves the model's point if that lowers the objective.
  void take(const Context& context) {
    const Model start = model_.point();
    const Model slopes = model_.slopes();
    const double penalty = penalty_.value(start.coef());
    const Model direction = newton_direction(context, start, slopes);
    // The direction holds only as far as the next breakpoint, so ever shorter steps are tried.
    Model best = start;
    double lowest = 0;
    for (int attempt = 0; attempt < 14 && direction.all().allFinite(); ++attempt) {
      Model trial = start;
      trial.all() += std::pow(0.3, attempt) * direction.all();
      model_.set_point(trial);
      trial = proximal_step(penalty_, metric_, trial, model_.slopes());
      model_.set_point(trial);
      const Model step = trial - start;
      const double rise = (step.dot(slopes) + step.dot(model_.slopes())) / 2 +
                          (penalty_.value(read(trial.coef())) - penalty);
      if (rise > lowest && lowest < 0) break;
      if (rise < lowest + (attempt == 0 ? 8 * epsilon * penalty : 0)) {
        lowest = std::min(rise, -1e-300);
        best = std::move(trial);
      }
    }
    model_.set_point(best);
  }

 private:
  // With K the metric, B the model's matrix, S the Jacobian of argmin and r the plain step, the
  // direction is r + S y, where (S - S (K - B) S) y = S (K - B) r.
  Model newton_direction(const Context& context, const Model& start, const Model& slopes) const {
    Model linear = start;
    metric_.scale(linear);
    linear.all() -= slopes.all();
    Model image = linear;
    metric_.argmin(penalty_, image);
    const Index k = model_.outputs();
    std::vector<Index> positions;
    for (Index e = 0; e < (model_.features() + model_.has_intercept()) * k; ++e) {
      if (image.all()[e] != 0 || start.all()[e] != 0) positions.push_back(e);
    }
    const Index size = std::ssize(positions);
    Model direction = image - start;
    if (size == 0) return direction;

    const double typical = std::sqrt(metric_.dot(image, image) / double(size));
    Symmetric jacobian(size, size);
    Symmetric difference = model_.entries(context, positions);
    mirror(context, difference);
    difference *= -1;
    for (Index a = 0; a < size; ++a) {
      context.poll();
      const double weight = stiffness * model_.curvature()[positions[a] / k];
      const double nudge = 1e-6 * typical * std::sqrt(weight);
      Model nudged = linear;
      nudged.all()[positions[a]] += nudge;
      metric_.argmin(penalty_, nudged);
      for (Index b = 0; b < size; ++b)
        jacobian(b, a) = (nudged.all()[positions[b]] - image.all()[positions[b]]) / nudge;
      if (jacobian(a, a) * weight < 1e-7) jacobian.col(a).setZero();
      difference(a, a) += weight;
    }
    const auto product = blas::product<Symmetric>(jacobian.transpose(), difference);
    Symmetric system = jacobian;
    blas::gemm(-1, product, jacobian, 1, system);
    Vector y = Vector::Zero(size);
    for (Index a = 0; a < size; ++a) y += product.col(a) * direction.all()[positions[a]];
    Cholesky(context, std::move(system), 1e-9).solve({y.data(), size, 1});
    for (Index a = 0; a < size; ++a) {
      for (Index b = 0; b < size; ++b) direction.all()[positions[b]] += jacobian(b, a) * y[a];
    }
    return direction;
  }

  // A short plain step stays on the face, and does not overshoot among correlated columns.
  static constexpr double stiffness = 10;

  QuadraticModel& model_;
  const Penalty& penalty_;
  Metric metric_ = model_.metric().times(stiffness);
};

}  // namespace fenchel::detail
