// (y - z)^2 / 2.
#pragma once

#include "fenchel/losses/scalar_loss.hpp"

namespace fenchel {

class Square final : public ScalarLoss<Square> {
 public:
  Square() : ScalarLoss({.quadratic = true}) {}

  static double excess_at(double y, double z) { return (z - y) * (z - y) / 2; }
  static double slope_at(double y, double z) { return z - y; }
  static double curvature_at(double /*y*/, double /*u*/) { return 1; }
  static double gap_at(double y, double z, double u) { return excess_at(u, z - y); }
  double constant_for(double mean) const override { return mean; }
};

}  // namespace fenchel
