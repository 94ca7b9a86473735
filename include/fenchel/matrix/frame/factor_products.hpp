// Products with the one-hot columns of a factor. Each row takes one coefficient, or adds to one
// sum, and nothing is multiplied.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "fenchel/matrix/frame/blocks.hpp"

namespace fenchel {

// The codes of some rows, for a tile of `width` columns in which the factor starts at `place`.
class FactorRun {
 public:
  static constexpr Index most_rows = 512;  // so that a few runs stay in the first cache
  // Up to this many codes, a table over them costs less than a look at each row's level.
  static constexpr Index few_codes = 128;

  FactorRun(const FrameBlock& block, Range rows, Index place, Index width)
      : block_(block), size_(rows.size()), place_(place), width_(width) {
    block.codes(rows, codes_.data());
  }

  bool has_valid_codes() const {
    std::uint32_t largest = 0;
    for (Index r = 0; r < size_; ++r) largest = std::max(largest, std::uint32_t(codes_[r]));
    return largest < block_.count_of_codes();
  }

  // z += X w.
  void multiply(Index k, const double* w, double* __restrict z) const {
    const auto add = [&](const double* __restrict by_code) {
      for (Index r = 0; r < size_; ++r) z[r] += by_code[codes_[r]];
    };
    if (k == 1 && is_plain()) return add(w + place_);
    if (k > 1 || !has_few_codes()) {
      return for_ones([&](Index r, Index j) { add_row(k, w + j * k, z + r * k); });
    }
    std::array<double, few_codes> by_code{};
    for_codes([&](Index code, Index j) { by_code[code] = w[j]; });
    add(by_code.data());
  }

 private:
  friend class SumsByLevel;

  // Whether every code is a column of the tile.
  bool is_plain() const {
    return block_.levels.empty() && place_ >= 0 && place_ + block_.width <= width_;
  }
  bool has_few_codes() const { return block_.count_of_codes() <= few_codes; }
  // Out of range if the rows with this code have no 1 in the tile.
  std::size_t column_of(Index code) const {
    const Index level = block_.level_of(code);
    return (place_ + level) | (level >> 63);
  }
  bool is_in_tile(std::size_t column) const { return column < std::size_t(width_); }

  template <class Visit>
  void for_codes(Visit visit) const {
    for (Index code = 0; code < block_.count_of_codes(); ++code) {
      if (is_in_tile(column_of(code))) visit(code, Index(column_of(code)));
    }
  }

  // Calls visit(row, column). They are listed first, since no processor could predict a branch on
  // which rows have a 1.
  template <class Visit>
  void for_ones(Visit visit) const {
    std::array<std::int32_t, most_rows> rows;
    std::array<std::int32_t, most_rows> columns;
    Index count = 0;
    for (std::int32_t r = 0; r < size_; ++r) {
      const std::size_t column = column_of(codes_[r]);
      rows[count] = r;
      columns[count] = std::int32_t(column);
      count += Index{is_in_tile(column)};
    }
    for (Index e = 0; e < count; ++e) visit(rows[e], columns[e]);
  }

  // Whether rows with one code mostly follow each other, as in a table that is sorted by it.
  bool is_sorted() const {
    constexpr Index shortest_stretch = 16;  // on average, to pay for the branch at its end
    std::int32_t changes = 0;
    for (Index r = 1; r < size_; ++r) changes += int(codes_[r] != codes_[r - 1]);
    return changes * shortest_stretch < size_;
  }

  void add_by_stretch(const double* u, double* g) const {
    for (Index begin = 0, end = 0; begin < size_; begin = end) {
      while (end < size_ && codes_[end] == codes_[begin]) ++end;
      const std::size_t column = column_of(codes_[begin]);
      if (is_in_tile(column)) g[column] += simd::sum(u + begin, end - begin);
    }
  }

  static void add_row(Index k, const double* __restrict from, double* __restrict to) {
    if (k == 1) {
      *to += *from;
      return;
    }
    for (Index c = 0; c < k; ++c) to[c] += from[c];
  }

  const FrameBlock& block_;
  Index size_;
  Index place_;
  Index width_;
  std::array<std::int32_t, most_rows> codes_;
};

// g += X' u. Each addition to a level's sum waits for the last one, so several factors take turns.
class SumsByLevel {
 public:
  SumsByLevel(Index k, double* g) : k_(k), g_(g) {}

  // The arguments after u are those of a `FactorRun`.
  void add(const double* u, const FrameBlock& block, Range rows, Index place, Index width) {
    if (u != u_ || count_ == at_once) finish();
    u_ = u;
    const FactorRun& run = waiting_[count_].emplace(block, rows, place, width);
    if (k_ == 1 && run.is_sorted()) {
      run.add_by_stretch(u, g_);
    } else if (k_ == 1 && (run.is_plain() || run.has_few_codes())) {
      ++count_;
    } else {
      run.for_ones([&](Index r, Index j) { FactorRun::add_row(k_, u + r * k_, g_ + j * k_); });
    }
  }

  void finish() {
    if (count_ == 4) add_waiting<4>();
    if (count_ == 3) add_waiting<3>();
    if (count_ == 2) add_waiting<2>();
    if (count_ == 1) add_waiting<1>();
    count_ = 0;
  }

 private:
  static constexpr Index at_once = 4;

  template <Index Count>
  void add_waiting() {
    std::array<std::array<double, FactorRun::few_codes>, Count> by_code;
    std::array<double*, Count> sums;
    std::array<const std::int32_t*, Count> codes;
    for (Index f = 0; f < Count; ++f) {
      const FactorRun& run = *waiting_[f];
      codes[f] = run.codes_.data();
      sums[f] = run.is_plain() ? g_ + run.place_ : by_code[f].data();
      if (!run.is_plain()) std::fill_n(sums[f], run.block_.count_of_codes(), 0.0);
    }
    const double* u = u_;
    for (Index r = 0, size = waiting_[0]->size_; r < size; ++r) {
      const double value = u[r];
      for (Index f = 0; f < Count; ++f) sums[f][codes[f][r]] += value;
    }
    for (Index f = 0; f < Count; ++f) {
      if (!waiting_[f]->is_plain())
        waiting_[f]->for_codes([&](Index code, Index j) { g_[j] += sums[f][code]; });
    }
  }

  Index k_;
  double* g_;
  const double* u_ = nullptr;
  Index count_ = 0;
  std::array<std::optional<FactorRun>, at_once> waiting_;
};

}  // namespace fenchel
