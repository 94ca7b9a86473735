// y exp(-z) + z, for positive y. With d = log y - z it is exp(d) - d + log y: the Poisson loss of a
// count of 1 at the score d. Its conjugate is finite for u <= 1.
#pragma once

#include <cmath>

#include "fenchel/losses/poisson.hpp"

namespace fenchel {

class Gamma final : public ScalarLoss<Gamma> {
 public:
  Gamma() : ScalarLoss({.target = Target::positive, .curvature_bound = infinity}) {}

  static double excess_at(double y, double z) { return gap_at(y, z, 0); }
  static double slope_at(double y, double z) { return -Poisson::slope_at(1, std::log(y) - z); }
  static double curvature_at(double /*y*/, double u) { return 1 - u; }
  static double model_curvature_at(double /*y*/, double z, double u) {
    return Poisson::model_curvature_at(1, z, -u);
  }
  static double gap_at(double y, double z, double u) {
    return Poisson::gap_at(1, std::log(y) - z, -u);
  }
  static Interval domain(double /*y*/) { return {-infinity, 1}; }
  double floor(double y) const override { return 1 + std::log(y); }
  double constant_for(double mean) const override { return std::log(mean); }

  // The same formulas with Eigen's vectorised exp and log.
  void evaluate(ConstView y, ConstView z, View excess, View slope) const override {
    flat(excess) = flat(y).log() - flat(z);
    flat(slope) = exponential(flat(excess));
    fill(excess, [&](Index i) {
      const double d = excess.data()[i];
      return d > largest_exponent ? infinity : above_tangent(slope.data()[i], 1, d);
    });
    flat(slope) = 1 - flat(slope);
  }
  void fenchel_young(ConstView y, ConstView z, ConstView u, View terms) const override {
    const Eigen::ArrayXd d = flat(y).log() - flat(z);
    flat(terms) = exponential(d);
    fill(terms,
         [&](Index i) { return Poisson::gap_given(1, d[i], -u.data()[i], terms.data()[i]); });
  }
};

}  // namespace fenchel
