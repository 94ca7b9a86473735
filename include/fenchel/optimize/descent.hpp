// Gradient descent, plain or accelerated: the solver behind `ista` and `fista`, on a caller's
// function.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "fenchel/optimize/method.hpp"
#include "fenchel/solvers/batch/proximal_gradient.hpp"

namespace fenchel::optimize {

// Gives values as changes from the point that the step began at. Where rounding hides the change,
// the trapezoid rule finds it from the gradients, so the line search works to their precision.
class OwnSmoothPart : public detail::SmoothPart {
 public:
  OwnSmoothPart(Oracle& oracle, Point start) : oracle_(oracle) { trial_.point = std::move(start); }

  Values try_point(const Model& x, double momentum, Model& gradient) override {
    const double change = has_begun_ ? change_to(x, momentum == 0) : 0;
    const bool looks_ahead = momentum > 0 && std::isfinite(change);
    trial_.ahead =
        looks_ahead ? oracle_.at(along(x, momentum, x - accepted_.point.x)) : trial_.point;
    gradient = trial_.ahead.gradient;
    return {change, std::isfinite(trial_.ahead.value) ? 0 : infinity};
  }

  void accept() override {
    last_move_ = has_begun_ ? max_norm(trial_.point.x - accepted_.ahead.x) : 0;
    has_begun_ = true;
    std::swap(accepted_, trial_);
  }

  const Point& point() const { return accepted_.point; }
  const Point& point_with_gradient() {
    if (point().gradient.empty()) accepted_.point = oracle_.at(point().x);
    return point();
  }
  double last_move() const { return last_move_; }

 private:
  double change_to(const Model& x, bool needs_gradient) {
    const Point& from = accepted_.ahead;
    Point& to = trial_.point = oracle_.at(x, needs_gradient || is_noisy_);
    is_noisy_ = std::abs(to.value - from.value) <= oracle_.noise(from.value);
    if (!is_noisy_) return to.value - from.value;
    if (to.gradient.empty()) to = oracle_.at(x);
    const Model move = x - from.x;
    return (from.gradient.dot(move) + to.gradient.dot(move)) / 2;
  }

  struct Pair {
    Point point;
    Point ahead;
  };

  Oracle& oracle_;
  Pair accepted_;
  Pair trial_;
  bool has_begun_ = false;
  bool is_noisy_ = false;
  double last_move_ = 0;
};

class Descent : public Method {
 public:
  Descent(Oracle& oracle, const Point& start, bool accelerated)
      : oracle_(oracle),
        smooth_(oracle, start),
        solver_(smooth_, oracle.penalty, {1}, oracle.first_lipschitz(start), start.x, accelerated) {
  }

  bool step() override {
    is_untested_ = false;
    return solver_.step() > 0;
  }
  const Point& point() const override { return smooth_.point(); }
  std::optional<double> lipschitz() const override { return solver_.lipschitz(); }

  // The largest entry of the gradient mapping, which without a penalty is the gradient.
  double residual(bool exact) override {
    const double curvature = solver_.lipschitz();
    if (!exact) return curvature * smooth_.last_move();
    const Point& now = smooth_.point_with_gradient();
    if (!oracle_.settings.penalty) return max_norm(now.gradient);
    const double size = mapping_size(now, curvature);
    if (!is_untested_ || size > oracle_.settings.tol) return size;
    // Within a bounded set, a guess that is far too low makes every point look stationary.
    return std::max(size, mapping_size(now, oracle_.measured_lipschitz(now)));
  }

 private:
  double mapping_size(const Point& at, double curvature) const {
    const Model next = detail::proximal_step(oracle_.penalty, {curvature}, at.x, at.gradient);
    // A step too short to change x is no sign of a minimum.
    return curvature * (max_norm(next - at.x) + oracle_.settings.precision * max_norm(at.x));
  }

  Oracle& oracle_;
  OwnSmoothPart smooth_;
  detail::ProximalGradient solver_;
  bool is_untested_ = oracle_.settings.lipschitz.has_value();
};

}  // namespace fenchel::optimize
