// exp(z) - y z, for counts y. Its conjugate is (y + u) log(y + u) - (y + u) for u >= -y.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/losses/divergence.hpp"
#include "fenchel/losses/scalar_loss.hpp"

namespace fenchel {

class Poisson : public ScalarLoss<Poisson> {
 public:
  Poisson()
      : ScalarLoss({.target = Target::count, .curvature_bound = infinity, .has_asymptote = true}) {}

  static double excess_at(double y, double z) { return gap_at(y, z, 0); }
  static double slope_at(double y, double z) { return std::exp(std::min(z, largest_exponent)) - y; }
  static double curvature_at(double y, double u) { return y + u; }
  // Far below the target, a step by the true curvature would overflow.
  static double model_curvature_at(double y, double /*z*/, double u) {
    return std::max(y + u, 1e-3 * y);
  }
  static double gap_at(double y, double z, double u) { return gap_given(y, z, u, std::exp(z)); }
  static double gap_given(double y, double z, double u, double mean) {
    if (z > largest_exponent) return infinity;
    return divergence(y + u, mean, u - (mean - y), [&] { return z; });
  }
  static Interval domain(double y) { return {-y, infinity}; }
  double floor(double y) const override { return y > 0 ? y - y * std::log(y) : 0; }
  double constant_for(double mean) const override { return std::log(std::max(mean, 1e-300)); }

  // With Eigen's vectorised exp and log: the excess is y (exp(d) - 1 - d), where d = z - log y.
  void evaluate(ConstView y, ConstView z, View excess, View slope) const override {
    flat(slope) = exponential(flat(z));
    flat(excess) = flat(z) - flat(y).max(1e-300).log();
    fill(excess, [&](Index i) {
      const double value = above_tangent(slope.data()[i], y.data()[i], excess.data()[i]);
      return z.data()[i] > largest_exponent ? infinity : value;
    });
    flat(slope) -= flat(y);
  }

 protected:
  explicit Poisson(const LossTraits& traits) : ScalarLoss(traits) {}
};

}  // namespace fenchel
