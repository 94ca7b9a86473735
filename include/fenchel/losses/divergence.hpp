// The Kullback-Leibler divergence, which is the Fenchel-Young gap of every exponential loss.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/core/types.hpp"

namespace fenchel {

// x log(x / q) - x + q. `excess` is x - q and log_q() is log q: the caller often knows both more
// exactly than q can tell.
template <class LogQ>
double divergence(double x, double q, double excess, LogQ log_q) {
  if (std::abs(excess) < 0.01 * q) {  // a Taylor series, rounded up
    const double d = excess / q;
    return excess * d * (1.0 / 2 - d * (1.0 / 6 - d * (1.0 / 12 - d * (1.0 / 20 - d / 25))));
  }
  if (std::abs(excess) < 0.5 * q) return x * std::log1p(excess / q) - excess;
  return x > 0 ? x * (std::log(x) - log_q()) - excess : q;
}

// exp(d) - 1 - d, for a d within `series_range` of 0, where that formula cancels.
inline constexpr double series_range = 0.05;
inline double exp_remainder(double d) {
  const double tail = 1.0 / 720 + d * (1.0 / 5040 + d * (1.0 / 40320 + d * (1.0 / 362880)));
  return d * d * (1.0 / 2 + d * (1.0 / 6 + d * (1.0 / 24 + d * (1.0 / 120 + d * tail))));
}

// value - base (1 + d), where value = base exp(d).
inline double above_tangent(double value, double base, double d) {
  return std::abs(d) < series_range ? base * exp_remainder(d) : value - base - base * d;
}

// Beyond it a loss counts as infinite, while its slope stays a number whose square is finite.
inline constexpr double largest_exponent = 340;

// Eigen's vectorised exp, kept from overflow and from subnormal numbers.
template <class Exponents>
auto exponential(const Exponents& exponents) {
  return exponents.max(-700.0).min(largest_exponent).exp();
}

// Keeps a frequency away from 0, so that its logarithm is a usable starting point.
inline double log_frequency(double share) { return std::log(std::max(share, 1e-20)); }

}  // namespace fenchel
