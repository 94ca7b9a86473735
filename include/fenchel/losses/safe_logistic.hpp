// exp(y z - 1) - y z where y z <= 1, and 0 beyond. With a = -y u, its conjugate is
// (1 - a) log(1 - a) on [0, 1].
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/losses/divergence.hpp"
#include "fenchel/losses/scalar_loss.hpp"

namespace fenchel {

class SafeLogistic final : public ScalarLoss<SafeLogistic> {
 public:
  SafeLogistic() : ScalarLoss({.target = Target::class_or_rest}) {}

  static double excess_at(double y, double z) { return gap_at(y, z, 0); }
  static double slope_at(double y, double z) { return y * z < 1 ? y * std::expm1(y * z - 1) : 0; }
  static double curvature_at(double /*y*/, double u) { return u != 0 ? 1 - std::abs(u) : 0; }
  static double model_curvature_at(double y, double /*z*/, double u) {
    return std::max(curvature_at(y, u), 1e-3 * u * u);
  }
  static double gap_at(double y, double z, double u) {
    const double a = -y * u;
    const double log_q = std::min(y * z - 1, 0.0);
    const double q_less_one = log_q < 0 ? std::expm1(log_q) : 0;
    const double q = log_q < -1 ? std::exp(log_q) : 1 + q_less_one;
    const double excess = log_q < -1 ? 1 - a - q : -a - q_less_one;
    return divergence(1 - a, q, excess, [&] { return log_q; }) + a * std::max(y * z - 1, 0.0);
  }
  static Interval domain(double y) { return Interval{0, 1}.times(-y); }
  // Past the hinge the loss is continued by a parabola, so that a reaches exactly 0.
  static DualTarget dual_target(double y, double z, double u) {
    if (y * z >= 1) return {z - y, 1};
    const double slope = slope_at(y, z);
    return {slope, 1 - std::min(std::abs(u), std::abs(slope)) + 1e-100};
  }
  double constant_for(double mean) const override { return mean; }

  // With Eigen's vectorised exp. Near the hinge exp(-r) - 1 + r cancels, and a series takes over.
  void evaluate(ConstView y, ConstView z, View excess, View slope) const override {
    flat(slope) = (1 - flat(y) * flat(z)).max(0.0);
    flat(excess) = (-flat(slope)).max(-700.0).exp();
    fill(excess, [&](Index i) {
      const double r = slope.data()[i];
      return r < series_range ? exp_remainder(-r) : excess.data()[i] - 1 + r;
    });
    flat(slope) = flat(y) * (flat(excess) - flat(slope)).max(-1.0);
  }
};

}  // namespace fenchel
