// The two products of one vector with some rows that are picked from a block, in single precision.
// They serve models of the objective, which prove nothing.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "fenchel/core/simd.hpp"

namespace fenchel::detail {

class PickedRows {
 public:
  // The rows are block[picks[0]], block[picks[1]] and so on, each of this length.
  PickedRows(const float* const* block, std::span<const std::uint8_t> picks, Index length)
      : block_(block), picks_(picks), length_(length) {}

  // out[r] = row r . v.
  void multiply(const float* v, float* out) const {
    for_groups([&]<int Rows>(const float* const(&x)[Rows], Index first) {
      Pack sums[Rows][2] = {};
      Index j = 0;
      for (; j + 2 * width <= length_; j += 2 * width) {
        for (int r = 0; r < Rows; ++r) {
          sums[r][0] += load(x[r] + j) * load(v + j);
          sums[r][1] += load(x[r] + j + width) * load(v + j + width);
        }
      }
      for (int r = 0; r < Rows; ++r) {
        float total = sum(sums[r][0] + sums[r][1]);
        for (Index e = j; e < length_; ++e) total += x[r][e] * v[e];
        out[first + r] = total;
      }
    });
  }

  // g += the sum over r of u[r] row r.
  void multiply_transposed(const float* u, float* g) const {
    for_groups([&]<int Rows>(const float* const(&x)[Rows], Index first) {
      float weights[Rows];
      std::memcpy(weights, u + first, sizeof weights);
      const Index length = length_;
      Index j = 0;
      for (; j + width <= length; j += width) {
        Pack total = load(g + j);
        for (int r = 0; r < Rows; ++r) total += weights[r] * load(x[r] + j);
        std::memcpy(g + j, &total, sizeof total);
      }
      for (; j < length; ++j) {
        for (int r = 0; r < Rows; ++r) g[j] += weights[r] * x[r][j];
      }
    });
  }

 private:
  static constexpr Index width = 2 * simd::width;
  using Pack = float __attribute__((vector_size(width * sizeof(float))));

  static Pack load(const float* from) {
    Pack pack;
    std::memcpy(&pack, from, sizeof pack);
    return pack;
  }
  static float sum(Pack pack) {
    float total = 0;
    for (Index lane = 0; lane < width / 2; ++lane) total += pack[lane] + pack[lane + width / 2];
    return total;
  }

  // Calls job(rows, the place of the first) on groups of rows that share each load of the vector.
  template <int Rows = 6, class Job>
  void for_groups(Job job, Index first = 0) const {
    for (; first + Rows <= std::ssize(picks_); first += Rows) {
      const float* x[Rows];
      for (int r = 0; r < Rows; ++r) x[r] = block_[picks_[first + r]];
      job(x, first);
    }
    if constexpr (Rows > 1) for_groups<Rows - 1>(job, first);
  }

  const float* const* block_;
  std::span<const std::uint8_t> picks_;
  Index length_;
};

}  // namespace fenchel::detail
