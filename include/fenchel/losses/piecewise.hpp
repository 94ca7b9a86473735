// Losses that are straight on either side of z = y: the hinge, absolute and quantile losses, which
// have a breakpoint there, and Huber's, which rounds it off. With e = z - y, each is the maximum
// over an interval of slopes u of u e - width u^2 / 2, so its conjugate is u y + width u^2 / 2.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "fenchel/losses/scalar_loss.hpp"

namespace fenchel {

struct Slopes {
  Interval range;  // for the hinge, that of the class -1
  bool by_class = false;

  Interval at(double y) const { return range.times(by_class ? -y : 1); }
  LossTraits traits(double width) const {
    return {.target = by_class ? Target::class_or_rest : Target::real,
            .curvature_bound = width > 0 ? 1 / width : infinity,
            .slope_bound = std::max(-range.lower, range.upper),
            .smooth = width > 0,
            .piecewise = true};
  }
};

// NOLINTBEGIN(*-shadowing-base-method): that is how a ScalarLoss replaces a default formula.
class Rounded final : public ScalarLoss<Rounded> {
 public:
  Rounded(const Slopes& slopes, double width, double damping = 0.02)
      : ScalarLoss(slopes.traits(width)), slopes_(slopes), width_(width), damping_(damping) {}

  Interval domain(double y) const { return slopes_.at(y); }
  double slope_at(double y, double z) const {
    return domain(y).clip((z - y) * traits.curvature_bound);
  }
  double excess_at(double y, double z) const { return gap_at(y, z, 0); }
  double gap_at(double y, double z, double u) const {
    const double slope = slope_at(y, z);
    const double beyond = z - y - domain(y).times(width_).clip(z - y);
    return (slope - u) * (width_ * (slope - u) / 2 + beyond);
  }
  double curvature_at(double y, double u) const {
    return u > domain(y).lower && u < domain(y).upper ? traits.curvature_bound : 0;
  }
  // On the straight parts, a little of the curvature that reweighted least squares would use.
  double model_curvature_at(double y, double z, double u) const {
    return std::max(curvature_at(y, u), damping_ * traits.slope_bound /
                                            (std::abs(z - y) + width_ * traits.slope_bound));
  }
  DualTarget dual_target(double y, double z, double /*u*/) const {
    return {(z - y) * traits.curvature_bound, traits.curvature_bound};
  }
  double constant_for(double mean) const override { return mean; }
  std::unique_ptr<Loss> smoothed(double width, double damping) const override {
    return std::make_unique<Rounded>(slopes_, width_ + width, damping);
  }

 private:
  Slopes slopes_;
  double width_;
  double damping_;
};

class PiecewiseLinear final : public ScalarLoss<PiecewiseLinear> {
 public:
  explicit PiecewiseLinear(const Slopes& slopes) : ScalarLoss(slopes.traits(0)), slopes_(slopes) {}

  Interval domain(double y) const { return slopes_.at(y); }
  double slope_at(double y, double z) const {
    return double(z > y) * domain(y).upper + double(z < y) * domain(y).lower;  // no branch
  }
  double excess_at(double y, double z) const { return gap_at(y, z, 0); }
  double gap_at(double y, double z, double u) const {
    const Interval slopes = domain(y);
    return std::max((slopes.lower - u) * (z - y), (slopes.upper - u) * (z - y));
  }
  // There is no second derivative, but this too vanishes just where u cannot move.
  double curvature_at(double y, double u) const {
    return (u - domain(y).lower) * (domain(y).upper - u);
  }
  static double model_curvature_at(double /*y*/, double /*z*/, double /*u*/) { return 0; }
  // The exact step of dual coordinate ascent (Hsieh et al. 2008).
  double step_at(double y, double z, double u, double q, double& gap) const {
    gap += gap_at(y, z, u);
    return domain(y).clip(u + (z - y) / (q + 1e-300)) - u;
  }
  double constant_for(double mean) const override {
    return slopes_.by_class ? std::copysign(1.0, mean) : mean;
  }
  std::unique_ptr<Loss> smoothed(double width, double damping) const override {
    return std::make_unique<Rounded>(slopes_, width, damping);
  }

 private:
  Slopes slopes_;
};
// NOLINTEND(*-shadowing-base-method)

}  // namespace fenchel
