// y exp(-a z) / a + exp(b z) / b, for y >= 0, where a = power - 1 and b = 2 - power add up to 1
// (Jorgensen 1987). Its slope is the rising part exp(b z) less the falling part y exp(-a z).
//
// The conjugate has no closed form. But that of a sum is the least, over all ways to split u
// between the terms, of the sum of theirs. So any split bounds the gap from above, and the best one
// is exact.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/losses/divergence.hpp"
#include "fenchel/losses/scalar_loss.hpp"

namespace fenchel {

// NOLINTBEGIN(*-shadowing-base-method): that is how a ScalarLoss replaces a default formula.
class Tweedie final : public ScalarLoss<Tweedie> {
 public:
  explicit Tweedie(double power)
      : ScalarLoss({.target = Target::count,
                    .curvature_bound = infinity,
                    .has_asymptote = true,
                    .tail_rate = 2 - power}),
        a_(power - 1),
        b_(2 - power) {}

  double excess_at(double y, double z) const { return gap_at(y, z, 0); }
  double slope_at(double y, double z) const { return rising(z) - falling(y, z); }
  double curvature_at(double y, double u) const {
    if (a_ == b_) return symmetric_curvature(y, u);
    if (y == 0) return b_ * u;
    return smaller_part(std::log(y), u) + std::max(b_ * u, -a_ * u);
  }
  // The same without a branch, where it has that closed form.
  void curvature(ConstView y, ConstView u, View h) const override {
    if (a_ != b_) return ScalarLoss::curvature(y, u, h);
    fill(h, [&](Index i) { return symmetric_curvature(y.data()[i], u.data()[i]); });
  }
  void second_derivative(ConstView y, ConstView z, ConstView /*u*/, View h) const override {
    fill(h, [&](Index i) { return b_ * rising(z(i)) + a_ * falling(y(i), z(i)); });
  }
  double gap_at(double y, double z, double u) const { return gap_given(y, z, u, rising(z)); }
  static Interval domain(double y) { return {y > 0 ? -infinity : 0, infinity}; }
  double floor(double y) const override {
    return y > 0 ? std::exp(b_ * std::log(y)) / (a_ * b_) : 0;
  }
  double constant_for(double mean) const override { return std::log(std::max(mean, 1e-300)); }

  // Most targets are zero as a rule, and need the rising part alone. The others are gathered, so
  // that their exp and log are vectorised too.
  void evaluate(ConstView y, ConstView z, View excess, View slope) const override {
    flat(slope) = exponential(b_ * flat(z));
    flat(excess) = (b_ * flat(z) > largest_exponent).select(infinity, flat(slope) * (1 / b_));
    Eigen::Array<Index, Eigen::Dynamic, 1> places(y.size());
    Index count = 0;
    for (Index i = 0; i < y.size(); ++i) {
      places[count] = i;
      count += Index(y.data()[i] > 0);
    }
    const Eigen::ArrayXd scores = flat(z)(places.head(count));
    Eigen::ArrayXd logs = flat(y)(places.head(count));
    logs = logs.log();
    const Eigen::ArrayXd at_best = (b_ * logs).exp();  // either part, where z = log y
    const Eigen::ArrayXd down = exponential(logs - a_ * scores);
    for (Index e = 0; e < count; ++e) {
      const Index i = places[e];
      const double d = scores[e] - logs[e];
      const double value = above_tangent(slope.data()[i], at_best[e], b_ * d) / b_ +
                           above_tangent(down[e], at_best[e], -a_ * d) / a_;
      const bool overflows = std::max(b_ * scores[e], logs[e] - a_ * scores[e]) > largest_exponent;
      excess.data()[i] = overflows ? infinity : value;
      slope.data()[i] -= down[e];
    }
  }
  void fenchel_young(ConstView y, ConstView z, ConstView u, View terms) const override {
    flat(terms) = exponential(b_ * flat(z));
    fill(terms, [&](Index i) {
      return gap_given(y.data()[i], z.data()[i], u.data()[i], terms.data()[i]);
    });
  }
  // The second derivative itself: it is never small beside the slope.
  void model_curvature(ConstView y, ConstView z, ConstView u, View h) const override {
    flat(h) = exponential(b_ * flat(z));
    flat(h) = (flat(y) > 0).select(flat(h) - a_ * flat(u), b_ * flat(u));
  }

 private:
  // At the power 1.5, where the parts' product is y.
  static double symmetric_curvature(double y, double u) {
    const double root = std::sqrt(u * u / 4 + y);
    return y == 0 ? u / 2 : root;
  }
  double rising(double z) const { return std::exp(std::min(b_ * z, largest_exponent)); }
  double falling(double y, double z) const {
    return y > 0 ? std::exp(std::min(std::log(y) - a_ * z, largest_exponent)) : 0;
  }

  double gap_given(double y, double z, double u, double up) const {
    const auto log_up = [&] { return b_ * z; };
    if (log_up() > largest_exponent) return infinity;
    if (y == 0) return divergence(u, up, u - up, log_up) / b_;
    const double log_y = std::log(y);
    const auto log_down = [&] { return log_y - a_ * z; };
    if (log_down() > largest_exponent) return infinity;
    const double down = std::exp(log_down());
    // Over so short a way the tangents' split costs a share of the gap under the way's square.
    constexpr double short_way = 1e-3;
    const double way = (u - (up - down)) / (b_ * up + a_ * down);
    double new_up = up + up * b_ * way;
    double new_down = down - down * a_ * way;
    if (!(std::abs(way) < short_way)) {
      const double smaller = smaller_part(log_y, u);
      new_up = smaller + std::max(u, 0.0);
      new_down = smaller + std::max(-u, 0.0);
    }
    return divergence(new_up, up, new_up - up, log_up) / b_ +
           divergence(new_down, down, new_down - down, log_down) / a_;
  }

  // Where the slope is u. At any score, a log(rising) + b log(falling) = b log y. That is convex in
  // the logarithm of the smaller part, so Newton's method comes down to it from above.
  double smaller_part(double log_y, double u) const {
    const double own = u > 0 ? b_ : a_;
    const double other = u > 0 ? a_ : b_;
    double log_part = std::min(b_ * log_y, (b_ * log_y - other * std::log(std::abs(u))) / own);
    for (int count = 0; count < 50; ++count) {
      const double part = std::exp(log_part);
      const double larger = part + std::abs(u);
      const double step =
          (own * log_part + other * std::log(larger) - b_ * log_y) / (own + other * part / larger);
      log_part -= step;
      if (!(step > 1e-7)) break;  // what is left is about its square
    }
    return std::exp(log_part);
  }

  double a_;
  double b_;
};
// NOLINTEND(*-shadowing-base-method)

}  // namespace fenchel
