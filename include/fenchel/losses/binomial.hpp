// -s log p - f log(1 - p), for s successes and f failures at the probability p = 1 / (1 + exp(-t)).
// The binomial loss has s = y, f = 1 - y and t = z. The negative binomial loss has s = y, f = theta
// and t = z - log theta. The conjugate is finite for -s <= u <= f.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "fenchel/losses/divergence.hpp"
#include "fenchel/losses/scalar_loss.hpp"

namespace fenchel {

// NOLINTBEGIN(*-shadowing-base-method): that is how a ScalarLoss replaces a default formula.
class Binomial final : public ScalarLoss<Binomial> {
 public:
  // With `theta` it is the negative binomial loss, whose curvature grows with y.
  explicit Binomial(std::optional<double> theta = {})
      : ScalarLoss({.target = theta ? Target::count : Target::proportion,
                    .curvature_bound = theta ? infinity : 0.25,
                    .has_asymptote = true}),
        theta_(theta),
        shift_(std::log(theta.value_or(1))) {}

  double excess_at(double y, double z) const { return gap_at(y, z, 0); }
  double slope_at(double y, double z) const { return slope_given(y, chances_at(z)); }
  double curvature_at(double y, double u) const {
    return (y + u) * (failures(y) - u) / (y + failures(y));
  }
  // Where the loss is steep and straight, a step by the true curvature would have no end.
  double model_curvature_at(double y, double /*z*/, double u) const {
    return std::max(curvature_at(y, u), 1e-3 * std::abs(u));
  }
  double gap_at(double y, double z, double u) const { return gap_given(y, u, chances_at(z)); }
  Interval domain(double y) const { return {-y, failures(y)}; }
  DualTarget dual_target(double y, double z, double u) const {
    const double slope = slope_at(y, z);
    const Interval way{std::min(u, slope), std::max(u, slope)};
    return {slope, curvature_at(y, way.clip((failures(y) - y) / 2)) + 1e-100};
  }
  double floor(double y) const override {
    const double f = failures(y);
    const auto term = [](double own, double other) {
      return own > 0 ? own * (other < own ? std::log1p(other / own)
                                          : std::log(own + other) - std::log(own))
                     : 0;
    };
    return term(y, f) + term(f, y) + f * shift_;
  }
  double constant_for(double mean) const override {
    return theta_ ? std::log(std::max(mean, 1e-300))
                  : log_frequency(mean) - log_frequency(1 - mean);
  }

  // With Eigen's vectorised exp.
  void evaluate(ConstView y, ConstView z, View excess, View slope) const override {
    flat(slope) = exponential(-(flat(z) - shift_).abs());
    for (Index i = 0; i < y.size(); ++i) {
      const Chances chances(z.data()[i] - shift_, slope.data()[i]);
      excess.data()[i] = gap_given(y.data()[i], 0, chances);
      slope.data()[i] = slope_given(y.data()[i], chances);
    }
  }

 private:
  struct Chances {
    double t;
    double odds;  // of the less likely outcome
    double success = (t > 0 ? 1 : odds) / (1 + odds);
    double failure = (t > 0 ? odds : 1) / (1 + odds);

    Chances(double t, double odds) : t(t), odds(odds) {}
    // Of a success if the sign is 1, and of a failure if it is -1.
    double log_of(double sign) const { return std::min(sign * t, 0.0) - std::log1p(odds); }
  };

  Chances chances_at(double z) const { return {z - shift_, std::exp(-std::abs(z - shift_))}; }
  double failures(double y) const { return theta_.value_or(1 - y); }
  double slope_given(double y, const Chances& chances) const {
    return failures(y) * chances.success - y * chances.failure;
  }
  double gap_given(double y, double u, const Chances& chances) const {
    const double trials = y + failures(y);
    const double excess = u - slope_given(y, chances);
    return divergence(y + u, trials * chances.success, excess,
                      [&] { return std::log(trials) + chances.log_of(1); }) +
           divergence(failures(y) - u, trials * chances.failure, -excess,
                      [&] { return std::log(trials) + chances.log_of(-1); });
  }

  std::optional<double> theta_;
  double shift_;
};
// NOLINTEND(*-shadowing-base-method)

}  // namespace fenchel
