// ISTA and FISTA with a line search (Beck and Teboulle 2009), in a diagonal metric. FISTA restarts
// when its momentum points uphill (O'Donoghue and Candes 2015).
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "fenchel/core/model.hpp"
#include "fenchel/penalties/penalty.hpp"
#include "fenchel/solvers/common/metric.hpp"

namespace fenchel::detail {

// The smooth part of an objective, in the form that lets one product serve both points of a step.
class SmoothPart : public Interface {
 public:
  struct Values {
    double at_point;
    double ahead;
  };

  // The values at `point` and at point + momentum (point - the last accepted point), and the
  // gradient at the second.
  virtual Values try_point(const Model& point, double momentum, Model& gradient) = 0;
  virtual void accept() = 0;
};

// The minimiser of penalty(x) + gradient . x + the squared distance to `from` in `metric`, over 2.
inline Model proximal_step(const Penalty& penalty, const Metric& metric, const Model& from,
                           const Model& gradient) {
  Model next = from;
  metric.scale(next);
  next.all() -= gradient.all();
  metric.argmin(penalty, next);
  return next;
}

class ProximalGradient {
 public:
  // `lipschitz` is a first guess at the smooth part's curvature, as a multiple of `metric`.
  ProximalGradient(SmoothPart& smooth, const Penalty& penalty, Metric metric, double lipschitz,
                   const Model& start, bool accelerated)
      : smooth_(smooth),
        penalty_(penalty),
        metric_(std::move(metric)),
        lipschitz_(lipschitz),
        accelerated_(accelerated),
        point_(start),
        ahead_(start),
        value_ahead_(smooth.try_point(start, 0, gradient_).ahead) {
    smooth.accept();
  }

  // Returns the squared length of the step, in the metric times the curvature; 0 at a fixed point.
  double step() {
    for (int attempt = 0; attempt < 200; ++attempt) {
      const Metric metric = metric_.times(lipschitz_);
      Model next = proximal_step(penalty_, metric, ahead_, gradient_);
      const Model move = next - ahead_;
      const Model advance = next - point_;
      const double length = metric.dot(move, move);
      const double age = accelerated_ && metric.dot(move, advance) >= 0 ? age_ : 1;
      const double next_age = (1 + std::sqrt(1 + 4 * age * age)) / 2;
      const double momentum = (age - 1) / next_age;
      const auto values = smooth_.try_point(next, momentum, trial_gradient_);
      const double dHd = 2 * (values.at_point - value_ahead_ - gradient_.dot(move));
      const double noise = 100 * epsilon * std::abs(value_ahead_);
      if (!(dHd <= length + noise) || !std::isfinite(values.ahead)) {
        lipschitz_ *= dHd > 2 * length && length > 0 ? std::min(dHd / length, 100.0) : 2;
        age_ = std::isfinite(values.ahead) ? age_ : 1;
        continue;
      }
      if (dHd + noise < length / 2) lipschitz_ *= accelerated_ ? 0.9 : 0.8;
      smooth_.accept();
      std::swap(gradient_, trial_gradient_);
      value_ahead_ = values.ahead;
      age_ = next_age;
      point_ = std::move(next);
      ahead_.all() = point_.all() + momentum * advance.all();
      return length;
    }
    return 0;
  }

  const Model& point() const { return point_; }
  double lipschitz() const { return lipschitz_; }

 private:
  SmoothPart& smooth_;
  const Penalty& penalty_;
  Metric metric_;
  double lipschitz_;
  bool accelerated_;
  Model point_;
  Model ahead_;
  Model gradient_;
  Model trial_gradient_;
  double value_ahead_;
  double age_ = 1;
};

}  // namespace fenchel::detail
