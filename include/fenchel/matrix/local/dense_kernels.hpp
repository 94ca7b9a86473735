// The two products of a few dense lines with k vectors, tiled to stay in registers. Row-major X
// uses `dots` for X w and `combine` for X' u; column-major X uses them the other way round.
#pragma once

#include <algorithm>
#include <type_traits>

#include "fenchel/core/simd.hpp"
#include "fenchel/core/types.hpp"
#include "fenchel/matrix/local/line.hpp"

namespace fenchel::dense {

template <class T>
struct Lines {
  const T* first;
  Index count;
  Index length;
  Index stride;
  Index ahead;  // the distance to the entries that the next call will read
  // Where both products read these lines, memory would stand idle during one of them. So `dots`
  // fetches the even lines of the next call, and `combine` the odd ones.
  bool takes_turns = false;

  const T* operator[](Index line) const { return first + line * stride; }
  Entries<T, std::int32_t> entries(Index line) const { return {(*this)[line], nullptr, length}; }
  Lines part(Index begin, Index most) const {
    return {(*this)[begin], std::min(most, count - begin), length, stride, ahead, takes_turns};
  }

  // Short lines that are read side by side look like no stream to the processor.
  void prefetch_onwards() const {
    constexpr Index size = sizeof(T);
    if (stride * size > 2048 || takes_turns) return;
    for (Index e = 0; e < count * stride; e += simd::cache_line / size)
      simd::prefetch_ahead(first + e, 8192 / size);
  }
};

template <int Rows, int Outputs, class T>
void dots_tile(const Lines<T>& x, const double* vectors, Index k, double* out) {
  simd::Pack sums[Rows][Outputs] = {};
  const auto add = [&](Index at, auto load) {
    for (int r = 0; r < Rows; ++r) {
      const simd::Pack entries = load(x[r] + at);
      for (int c = 0; c < Outputs; ++c) {
        sums[r][c] += entries * simd::load(vectors + c * x.length + at);
      }
    }
  };
  Index j = 0;
  const auto fetch = [&] {
    for (int r = 0; r < Rows && x.takes_turns; r += 2) simd::prefetch_ahead(x[r] + j, x.ahead);
  };
  for (; j + simd::width <= x.length; j += simd::width) {
    if (j * sizeof(T) % simd::cache_line == 0) fetch();
    add(j, [](const T* at) { return simd::load(at); });
  }
  fetch();
  if (j > 0 && j < x.length) {
    add(x.length - simd::width,
        [&](const T* at) { return simd::load_last(at + simd::width, x.length - j); });
    j = x.length;
  }
  double totals[Rows][Outputs];
  for (int r = 0; r < Rows; ++r) {
    for (int c = 0; c < Outputs; ++c) totals[r][c] = simd::sum(sums[r][c]);
  }
  for (int r = 0; r < Rows; ++r) {
    for (int c = 0; c < Outputs; ++c) {
      for (Index e = j; e < x.length; ++e) totals[r][c] += x[r][e] * vectors[c * x.length + e];
      out[r * k + c] += totals[r][c];
    }
  }
}

// A tile that `IsLast` takes the entries from j to the end, which are fewer than a pack.
template <int Packs, int Outputs, bool IsLast = false, class T>
void combine_tile(const Lines<T>& x, Index j, const double* weights, Index k, double* out) {
  const Index left = x.length - j;
  if (IsLast) j = x.length - simd::width;
  simd::Pack sums[Outputs][Packs];
  for (int c = 0; c < Outputs; ++c) {
    for (int v = 0; v < Packs; ++v)
      sums[c][v] = simd::load(out + c * x.length + j + v * simd::width);
  }
  for (Index r = 0; r < x.count; ++r) {
    simd::Pack entries[Packs];
    for (int v = 0; v < Packs; ++v) {
      if (v * simd::width * sizeof(T) % simd::cache_line == 0 && (r % 2 == 1 || !x.takes_turns))
        simd::prefetch_ahead(x[r] + j + v * simd::width, x.ahead);
      entries[v] =
          IsLast ? simd::load_last(x[r] + x.length, left) : simd::load(x[r] + j + v * simd::width);
    }
    for (int c = 0; c < Outputs; ++c) {
      for (int v = 0; v < Packs; ++v) sums[c][v] += weights[r * k + c] * entries[v];
    }
  }
  for (int c = 0; c < Outputs; ++c) {
    for (int v = 0; v < Packs; ++v)
      simd::store(out + c * x.length + j + v * simd::width, sums[c][v]);
  }
}

// Calls job(first output, width) with widths up to Most, known at compile time and evenly spread.
template <int Most, class Job>
void for_output_groups(Index k, Job job) {
  const Index groups = (k + Most - 1) / Most;
  for (Index group = 0; group < groups; ++group) {
    const Range outputs = Range{0, k}.piece(group, groups);
    if (outputs.size() == 1) job(outputs.begin, std::integral_constant<int, 1>());
    if (outputs.size() == 2) job(outputs.begin, std::integral_constant<int, 2>());
    if (outputs.size() == 3) job(outputs.begin, std::integral_constant<int, 3>());
    if (outputs.size() == 4) job(outputs.begin, std::integral_constant<int, Most>());
  }
}

// out[r, c] += x[r] . vectors[c], where `out` is row-major.
template <class T>
void dots(const Lines<T>& x, const double* vectors, Index k, double* out) {
  for_output_groups<3>(k, [&](Index c, auto outputs) {
    const double* group = vectors + c * x.length;
    Index r = 0;
    for (; r + 4 <= x.count; r += 4) {
      if (c == 0) x.part(r, 4).prefetch_onwards();
      dots_tile<4, outputs>(x.part(r, 4), group, k, out + r * k + c);
    }
    for (; r < x.count; ++r) {
      if (k == 1) {
        out[r] += dot(x.entries(r), group);
      } else {
        dots_tile<1, outputs>(x.part(r, 1), group, k, out + r * k + c);
      }
    }
  });
}

// out[c] += sum over r of weights[r, c] x[r], where `weights` is row-major.
template <class T>
void combine(const Lines<T>& all, const double* all_weights, Index k, double* all_out) {
  const Index at_once = k == 1 ? 8 : 32;
  for (Index first = 0; first < all.count; first += at_once) {
    const Lines<T> x = all.part(first, at_once);
    for_output_groups<4>(k, [&](Index c, auto outputs) {
      constexpr int packs = outputs > 2 ? 3 : 4;
      const double* weights = all_weights + first * k + c;
      double* out = all_out + c * x.length;
      Index j = 0;
      for (; j + packs * simd::width <= x.length; j += packs * simd::width) {
        combine_tile<packs, outputs>(x, j, weights, k, out);
      }
      for (; j + simd::width <= x.length; j += simd::width) {
        combine_tile<1, outputs>(x, j, weights, k, out);
      }
      if (j > 0 && j < x.length) return combine_tile<1, outputs, true>(x, j, weights, k, out);
      for (; j < x.length; ++j) {
        for (int o = 0; o < outputs; ++o) {
          double sum = 0;
          for (Index r = 0; r < x.count; ++r) sum += weights[r * k + o] * x[r][j];
          out[o * x.length + j] += sum;
        }
      }
    });
  }
}

}  // namespace fenchel::dense
