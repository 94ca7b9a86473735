// One row or column of X, and the arithmetic on it.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "fenchel/core/simd.hpp"
#include "fenchel/core/types.hpp"

namespace fenchel {

template <class T, class I>
struct Entries {
  const T* values = nullptr;
  const I* indices = nullptr;  // null for a dense line
  Index size = 0;
  bool is_alone = false;  // the line after it in memory is not the next to be read

  // Calls visit(index, value) for each stored entry.
  template <class Visit>
  void for_each(Visit visit) const {
    if (indices) {
      for (Index e = 0; e < size; ++e) visit(Index{indices[e]}, double{values[e]});
    } else {
      for (Index e = 0; e < size; ++e) visit(e, double{values[e]});
    }
  }

  // Sparse lines are mostly read in the order of memory, so what follows this one comes next.
  void prefetch_after(Index e) const {
    if (is_alone && e + lead >= size) return;
    simd::prefetch_ahead(values + e, lead);
    simd::prefetch_ahead(indices + e, lead);
  }

  static constexpr Index lead = 320;

  // Indices e and e + 1. One load for both leaves the processor room for more cache misses at once.
  std::pair<std::size_t, std::size_t> index_pair(Index e) const {
    if constexpr (sizeof(I) == 4 && std::endian::native == std::endian::little) {
      std::uint64_t both = 0;
      std::memcpy(&both, indices + e, sizeof both);
      return {std::uint32_t(both), both >> 32};
    } else {
      return {indices[e], indices[e + 1]};
    }
  }

  auto stored() const { return Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>(values, size); }
};

// Solvers see lines of this one type, so that they are compiled once. Other types are widened into
// a small buffer, which stays in the first-level cache.
using Line = Entries<double, std::int32_t>;

struct LineBuffer {
  std::vector<double> values;
  Indices indices;
};

template <class T, class I>
double dot(const Entries<T, I>& x, const double* w) {
  if (!x.indices) {
    simd::Pack sums[4] = {};
    Index e = 0;
    for (; e + 4 * simd::width <= x.size; e += 4 * simd::width) {
      for (Index v = 0; v < 4; ++v)
        sums[v] += simd::load(x.values + e + v * simd::width) * simd::load(w + e + v * simd::width);
    }
    for (; e + simd::width <= x.size; e += simd::width)
      sums[0] += simd::load(x.values + e) * simd::load(w + e);
    double rest = 0;
    for (; e < x.size; ++e) rest += x.values[e] * w[e];
    return simd::sum((sums[0] + sums[1]) + (sums[2] + sums[3])) + rest;
  }
  using Two = double __attribute__((vector_size(16)));
  Two sums[2] = {};
  Index e = 0;
  for (; e + 8 <= x.size; e += 8) {
    x.prefetch_after(e);
    for (Index f = 0; f < 8; f += 2) {
      const auto [first, second] = x.index_pair(e + f);
      sums[f / 2 % 2] += Two{x.values[e + f], x.values[e + f + 1]} * Two{w[first], w[second]};
    }
  }
  double rest = 0;
  for (; e < x.size; ++e) rest += x.values[e] * w[x.indices[e]];
  return (sums[0] + sums[1])[0] + (sums[0] + sums[1])[1] + rest;
}

// w[j] += factor(j) x[j].
template <class T, class I, class Factor>
void add_scaled_to(const Entries<T, I> x, const Factor factor, double* __restrict w) {
  if (!x.indices) {
    for (Index e = 0; e < x.size; ++e) w[e] += factor(e) * x.values[e];
    return;
  }
  Index e = 0;
  for (; e + 4 <= x.size; e += 4) {
    for (Index f = e; f < e + 4; f += 2) {
      const auto [first, second] = x.index_pair(f);
      w[first] += factor(first) * x.values[f];
      w[second] += factor(second) * x.values[f + 1];
    }
  }
  for (; e < x.size; ++e) w[x.indices[e]] += factor(x.indices[e]) * x.values[e];
}

// w += a x.
template <class T, class I>
void add_to(const Entries<T, I>& x, double a, double* __restrict w) {
  add_scaled_to(x, [a](auto) { return a; }, w);
}

// z += x' W, for a row-major W with k columns.
template <class T, class I>
void add_products(const Entries<T, I>& x, const double* w, Index k, double* __restrict z) {
  if (k == 1) {
    *z += dot(x, w);
    return;
  }
  with_width(k, [&]<int K>() {
    const Index width = K > 0 ? K : k;
    double* __restrict sums = z;
    x.for_each([&](Index j, double value) {
      for (Index c = 0; c < width; ++c) sums[c] += value * w[j * width + c];
    });
  });
}

// W += x a', for a row-major W with k columns.
template <class T, class I>
void add_outer(const Entries<T, I>& x, const double* a, Index k, double* __restrict w) {
  if (k == 1) {
    if (*a != 0) add_to(x, *a, w);
    return;
  }
  with_width(k, [&]<int K>() {
    const Index width = K > 0 ? K : k;
    x.for_each([&](Index j, double value) {
      double* __restrict row = w + j * width;
      for (Index c = 0; c < width; ++c) row[c] += value * a[c];
    });
  });
}

}  // namespace fenchel
