// The Kullback-Leibler divergence, which is the Fenchel-Young gap of every exponential loss.
#pragma once

#include <algorithm>
#include <cmath>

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

// Keeps a frequency away from 0, so that its logarithm is a usable starting point.
inline double log_frequency(double share) { return std::log(std::max(share, 1e-20)); }

}  // namespace fenchel
