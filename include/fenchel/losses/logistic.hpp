// log(1 + exp(-y z)). With a = -y u, its conjugate is a log a + (1 - a) log(1 - a) on [0, 1].
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/losses/divergence.hpp"
#include "fenchel/losses/scalar_loss.hpp"

namespace fenchel {

class Logistic final : public ScalarLoss<Logistic> {
 public:
  Logistic()
      : ScalarLoss(
            {.target = Target::class_or_rest, .curvature_bound = 0.25, .has_asymptote = true}) {}

  static double excess_at(double y, double z) {
    return std::max(-y * z, 0.0) + std::log1p(std::exp(-std::abs(z)));
  }
  static double slope_at(double y, double z) { return -y / (1 + std::exp(y * z)); }
  static double curvature_at(double /*y*/, double u) { return std::abs(u) * (1 - std::abs(u)); }
  static double model_curvature_at(double y, double /*z*/, double u) {
    return std::max(curvature_at(y, u), 1e-3 * u * u);
  }
  static double gap_at(double y, double z, double u) {
    return gap_given(y, z, u, std::exp(-std::abs(z)));
  }
  static Interval domain(double y) { return Interval{0, 1}.times(-y); }
  static DualTarget dual_target(double y, double z, double u) {
    const double slope = slope_at(y, z);
    const double from = std::abs(u);
    const double to = std::abs(slope);
    const double steepest = Interval{std::min(from, to), std::max(from, to)}.clip(0.5);
    return {slope, curvature_at(y, steepest) + 1e-100};
  }
  double constant_for(double mean) const override {
    return log_frequency(1 + mean) - log_frequency(1 - mean);
  }

  // The same formulas with Eigen's vectorised exp and log.
  void evaluate(ConstView y, ConstView z, View excess, View slope) const override {
    flat(excess) = odds(z);
    fill(slope, [&](Index i) {
      const double e = excess.data()[i];
      return -y.data()[i] * (y.data()[i] * z.data()[i] > 0 ? e : 1) / (1 + e);
    });
    // Eigen has no vectorised log1p. The second term restores what the sum 1 + e rounds away.
    const auto e = flat(excess);
    flat(excess) = (1 + e).log() + (e - ((1 + e) - 1)) / (1 + e) + (-flat(y) * flat(z)).max(0.0);
  }
  void fenchel_young(ConstView y, ConstView z, ConstView u, View terms) const override {
    flat(terms) = odds(z);
    fill(terms, [&](Index i) {
      return gap_given(y.data()[i], z.data()[i], u.data()[i], terms.data()[i]);
    });
  }

 private:
  // Of the less likely class.
  static Eigen::ArrayXd odds(ConstView z) { return (-flat(z).abs()).max(-700.0).exp(); }

  static double gap_given(double y, double z, double u, double odds) {
    const double likely = 1 / (1 + odds);
    const double wrong = y * z > 0 ? odds * likely : likely;
    const double right = y * z > 0 ? likely : odds * likely;
    const double a = -y * u;
    const double excess = y * z > 0 ? a - wrong : right - (1 - a);
    return divergence(a, wrong, excess, [&] { return -excess_at(-y, z); }) +
           divergence(1 - a, right, -excess, [&] { return -excess_at(y, z); });
  }
};

}  // namespace fenchel
