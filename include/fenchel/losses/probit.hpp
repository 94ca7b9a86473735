// -log Phi(m), at the margin m = y z. With a = -y u, the slope is that of Mills' inverse ratio
// a = phi(m) / Phi(m), and the second derivative is h = a (a + m). The conjugate is finite for a >=
// 0.
//
// The conjugate has no closed form. But h rises with a and h / a falls (Sampford 1953), which
// bounds the gap near any margin whose slope is known.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "fenchel/losses/divergence.hpp"
#include "fenchel/losses/scalar_loss.hpp"

namespace fenchel {

// NOLINTBEGIN(*-shadowing-base-method): that is how a ScalarLoss replaces a default formula.
class Probit final : public ScalarLoss<Probit> {
 public:
  Probit() : ScalarLoss({.target = Target::class_or_rest, .has_asymptote = true}) {}

  static double excess_at(double y, double z) { return Point(y * z).loss(); }
  static double slope_at(double y, double z) { return -y * Point(y * z).ratio; }
  static double curvature_at(double /*y*/, double u) {
    const double a = std::abs(u);
    if (a < least_ratio) return 0;
    // The last step of Newton's method is taken along the surplus's tangent.
    const Point at = with_ratio(a);
    return a * (at.surplus + (1 - at.ratio * at.surplus) * (at.ratio - a) / (a * at.surplus));
  }
  // The same without a search. Far on the wrong side the sum cancels, and its limit is 1.
  static double model_curvature_at(double y, double z, double u) {
    return y * z < -1e4 ? 1 : std::clamp(std::abs(u) * (std::abs(u) + y * z), 0.0, 1.0);
  }
  static double gap_at(double y, double z, double u) {
    const double a = -y * u;
    const Point at(y * z);
    if (a < least_ratio) return at.loss() + a * std::max(at.margin, 0.0);
    // So near, the bound is tight, and the exact formula would cancel.
    if (std::abs(a - at.ratio) < 1e-4 * a) return at.gap_bound(a);
    const Point root = with_ratio(a);
    return at.loss() - root.loss() + a * (at.margin - root.margin) + root.gap_bound(a);
  }
  static Interval domain(double y) { return Interval{0, infinity}.times(-y); }
  // The logistic curve, stretched to the same slope at 0.
  double constant_for(double mean) const override {
    return (log_frequency(1 + mean) - log_frequency(1 - mean)) / (4 * density_at_zero);
  }

  void second_derivative(ConstView y, ConstView z, ConstView u, View h) const override {
    model_curvature(y, z, u, h);
  }
  void evaluate(ConstView y, ConstView z, View excess, View slope) const override {
    for (Index i = 0; i < y.size(); ++i) {
      const Point at(y.data()[i] * z.data()[i]);
      excess.data()[i] = at.loss();
      slope.data()[i] = -y.data()[i] * at.ratio;
    }
  }

 private:
  static constexpr double density_at_zero = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  // Under it the conjugate, which is not positive, counts as 0.
  static constexpr double least_ratio = 1e-290;

  struct Point {
    // Beyond it Phi nears underflow, and Laplace's continued fraction needs few terms.
    static constexpr double far = -20;

    double margin;
    double tail = 0;  // the smaller of Phi and 1 - Phi
    double ratio = 0;
    double surplus = 0;  // ratio + margin

    explicit Point(double m) : margin(m) {
      if (m < far) {
        for (int term = 12; term > 0; --term) surplus = term / (surplus - m);
        ratio = surplus - m;
        return;
      }
      tail = std::erfc(std::abs(m) / std::numbers::sqrt2) / 2;
      ratio = density_at_zero * std::exp(-m * m / 2) / (m > 0 ? 1 - tail : tail);
      surplus = ratio + m;
    }

    double loss() const {
      if (margin < far) return margin * margin / 2 + std::log(ratio / density_at_zero);
      return margin > 0 ? -std::log1p(-tail) : -std::log(tail);
    }
    // From here to the slope a, h is at least min(a, ratio) surplus.
    double gap_bound(double a) const {
      return (a - ratio) / (2 * std::min(a, ratio) * surplus) * (a - ratio);
    }
  };

  // Newton's method on the ratio's logarithm, which is concave in the margin.
  static Point with_ratio(double a) {
    Point at(a < density_at_zero / 2 ? std::sqrt(2 * std::log(density_at_zero / a))
                                     : std::min(2 * std::numbers::inv_pi / a - a, 1.2));
    for (int count = 0; count < 30 && std::abs(at.ratio - a) > 1e-6 * a; ++count)
      at = Point(at.margin + std::log(at.ratio / a) / at.surplus);
    return at;
  }
};
// NOLINTEND(*-shadowing-base-method)

}  // namespace fenchel
