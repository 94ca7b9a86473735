// The losses of support vector regression, which ignore errors e = z - y within a tube. Each is the
// maximum over |u| <= bound of u e - tube |u| - width u^2 / 2. The plain one has a bound of 1 and
// no width, and the squared one a width of 1 and no bound.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "fenchel/losses/scalar_loss.hpp"

namespace fenchel {

// NOLINTBEGIN(*-shadowing-base-method): that is how a ScalarLoss replaces a default formula.
class Insensitive final : public ScalarLoss<Insensitive> {
 public:
  Insensitive(double tube, double bound, double width, double damping = 0)
      : ScalarLoss({.curvature_bound = width > 0 ? 1 / width : infinity,
                    .slope_bound = bound,
                    .smooth = width > 0,
                    .piecewise = true,
                    .tube = tube}),
        width_(width),
        damping_(damping) {}

  Interval domain(double /*y*/) const { return {-traits.slope_bound, traits.slope_bound}; }
  double slope_at(double y, double z) const {
    const double r = outside(z - y);
    return r == 0 ? 0 : domain(y).clip(r * traits.curvature_bound);
  }
  double excess_at(double y, double z) const { return gap_at(y, z, 0); }
  double gap_at(double y, double z, double u) const {
    const double slope = slope_at(y, z);
    const double r = outside(z - y);
    const double beyond = r - domain(y).times(width_).clip(r);
    return (slope - u) * (width_ * (slope - u) / 2 + beyond) +
           (std::copysign(traits.tube, u) - inside(z - y)) * u;
  }
  // Without a width there is no second derivative, but this too vanishes just where u cannot move.
  double curvature_at(double /*y*/, double u) const {
    if (!traits.smooth) return std::abs(u) * (traits.slope_bound - std::abs(u));
    return u != 0 && std::abs(u) < traits.slope_bound ? traits.curvature_bound : 0;
  }
  // On the straight parts, a little of the curvature that reweighted least squares would use.
  double model_curvature_at(double y, double z, double u) const {
    if (!traits.smooth) return 0;
    const double distance = std::abs(std::abs(z - y) - traits.tube);
    return std::max(curvature_at(y, u), damping_ / (distance / traits.slope_bound + width_));
  }
  // The exact step of dual coordinate ascent (Ho and Lin 2012).
  double step_at(double y, double z, double u, double q, double& gap) const {
    gap += gap_at(y, z, u);
    return domain(y).clip(outside(z - y + q * u) / (width_ + q + 1e-300)) - u;
  }
  double constant_for(double mean) const override { return mean; }
  std::unique_ptr<Loss> smoothed(double width, double damping) const override {
    return std::make_unique<Insensitive>(traits.tube, traits.slope_bound, width_ + width, damping);
  }

 private:
  double inside(double error) const { return Interval{-traits.tube, traits.tube}.clip(error); }
  double outside(double error) const { return error - inside(error); }

  double width_;
  double damping_;
};
// NOLINTEND(*-shadowing-base-method)

}  // namespace fenchel
