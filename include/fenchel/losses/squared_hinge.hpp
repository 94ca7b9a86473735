// max(0, 1 - y z)^2 / 2. With a = -y u, its conjugate is a^2 / 2 - a for a >= 0.
#pragma once

#include <algorithm>

#include "fenchel/losses/scalar_loss.hpp"

namespace fenchel {

class SquaredHinge final : public ScalarLoss<SquaredHinge> {
 public:
  SquaredHinge() : ScalarLoss({.target = Target::class_or_rest, .piecewise = true}) {}

  static double excess_at(double y, double z) { return slack(y, z) * slack(y, z) / 2; }
  static double slope_at(double y, double z) { return -y * slack(y, z); }
  static double curvature_at(double /*y*/, double u) { return u != 0 ? 1 : 0; }
  static double gap_at(double y, double z, double u) {
    const double a = -y * u;
    return (slack(y, z) - a) * (slack(y, z) - a) / 2 + a * std::max(y * z - 1, 0.0);
  }
  static Interval domain(double y) { return Interval{0, infinity}.times(-y); }
  // The parabola's slope, past the hinge too: clipping then makes the step exact.
  static DualTarget dual_target(double y, double z, double /*u*/) { return {z - y, 1}; }
  double constant_for(double mean) const override { return mean; }

 private:
  static double slack(double y, double z) { return std::max(1 - y * z, 0.0); }
};

}  // namespace fenchel
