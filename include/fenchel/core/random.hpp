// Each solver owns its generator, so that a seed fixes the result whatever else is running.
#pragma once

#include <cstdint>
#include <limits>

#include "fenchel/core/types.hpp"

namespace fenchel {

// SplitMix64 (Steele, Lea and Flood 2014): one word of state, so seeding it is free.
class Random {
 public:
  using result_type = std::uint64_t;

  explicit Random(std::uint64_t seed) : state_(seed) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }

  // In [0, 1).
  double uniform() { return double((*this)() >> 11) * 0x1p-53; }
  // In [0, count), for a count below 2^32.
  Index below(Index count) { return Index(((*this)() >> 32) * std::uint64_t(count) >> 32); }

  void shuffle(Indices& items) {
    for (Index i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[below(i + 1)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace fenchel
