// A loss of one's own: sqrt(1 + r^2) - 1, with r = z - y.
// Its conjugate is u y + 1 - sqrt(1 - u^2), for |u| <= 1.
#pragma once

#include <cmath>
#include <fenchel/losses/scalar_loss.hpp>

class PseudoHuber final : public fenchel::ScalarLoss<PseudoHuber> {
 public:
  PseudoHuber() : ScalarLoss({.target = fenchel::Target::real, .curvature_bound = 1}) {}

  static double excess_at(double y, double z) { return (z - y) * (z - y) / (1 + length(y, z)); }
  static double slope_at(double y, double z) { return (z - y) / length(y, z); }
  static double curvature_at(double /*y*/, double u) { return std::pow(cosine(u), 3); }
  static fenchel::Interval domain(double /*y*/) { return {-1, 1}; }
  double constant_for(double mean) const override { return mean; }

  // loss(z) + conjugate(u) - u z, as a sum of squares so that nothing cancels.
  static double gap_at(double y, double z, double u) {
    const double across = 1 / length(y, z) - cosine(u);
    const double along = slope_at(y, z) - u;
    return length(y, z) * (across * across + along * along) / 2;
  }

 private:
  static double length(double y, double z) { return std::sqrt(1 + (z - y) * (z - y)); }
  static double cosine(double u) { return std::sqrt((1 - u) * (1 + u)); }
};
