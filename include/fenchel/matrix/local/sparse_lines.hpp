// The storage of a CSR or CSC matrix. The indices of a line may come in any order.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "fenchel/core/simd.hpp"
#include "fenchel/matrix/local/lines.hpp"

namespace fenchel {

template <class T, class I, class Offset = I>
class SparseLines : public Lines {
 public:
  SparseLines(const T* values, const I* indices, const Offset* offsets, Index entries, Index rows,
              Index cols, Order order = Order::rows)
      : Lines({rows, cols, order, true, entries, sizeof(T) + sizeof(I)}),
        values_(values),
        indices_(indices),
        offsets_(offsets) {}

  void multiply(const Tile& tile, Index k, const double* w, double* z) const override {
    shape().by_rows() ? gather(tile.rows, k, w, z) : scatter(tile.cols, k, w, z);
  }

  void multiply_transposed(const Tile& tile, Index k, const double* u, double* g) const override {
    shape().by_rows() ? scatter(tile.rows, k, u, g) : gather(tile.cols, k, u, g);
  }

  Line line(Order /*kind*/, Index i, LineBuffer& buffer) const override {
    static constexpr std::int32_t no_index = 0;  // an empty line is not a dense one
    const Entries<T, I> x = entries(i);
    if (x.size == 0) return {nullptr, &no_index, 0};
    if constexpr (!std::is_same_v<Entries<T, I>, Line>) {
      for (Index e = 0; e < x.size; e += 8) x.prefetch_after(e);
    }
    return {converted(x.values, x.size, buffer.values),
            converted(x.indices, x.size, buffer.indices), x.size};
  }

  void prefetch(Index line, bool and_onwards) const override {
    const Entries<T, I> x = entries(line);
    const Index count =
        std::min<Index>(and_onwards ? shape().entries - offsets_[line] : x.size, x.lead);
    simd::prefetch(x.values, count);
    simd::prefetch(x.indices, count);
  }

  Index entries_before(Index line) const override { return offsets_[line]; }

  void check_offsets() const override {
    const Index lines = shape().lines();
    require(offsets_[0] == 0 && offsets_[lines] <= shape().entries &&
                std::is_sorted(offsets_, offsets_ + lines + 1),
            "the index pointer (indptr) of sparse X must rise from 0 to at most ", shape().entries,
            ", the number of stored entries");
  }

  // Flat loops, which vectorise: the lines are ascending if the only descents are where they start.
  bool check_indices(Range lines) const override {
    using Unsigned = std::make_unsigned_t<I>;
    const Range all{offsets_[lines.begin], offsets_[lines.end]};
    if (all.size() == 0) return true;
    auto largest = static_cast<Unsigned>(indices_[all.begin]);
    Unsigned descents = 0;
    for (Index e = all.begin + 1; e < all.end; ++e) {
      largest = std::max(largest, static_cast<Unsigned>(indices_[e]));
      descents += indices_[e] <= indices_[e - 1];
    }
    require(largest < static_cast<Unsigned>(shape().line_length()), "sparse X has ",
            shape().by_rows() ? "column" : "row", " index ", static_cast<I>(largest),
            ", out of range for its shape (", rows(), ", ", cols(), ")");
    for (Index i = lines.begin; i < lines.end; ++i) {
      const Index start = offsets_[i];
      if (start > all.begin && start < offsets_[i + 1]) {
        descents -= indices_[start] <= indices_[start - 1];
      }
    }
    return descents == 0;
  }

 private:
  Entries<T, I> entries(Index i) const {
    return {values_ + offsets_[i], indices_ + offsets_[i], offsets_[i + 1] - offsets_[i]};
  }

  // Flattened, since on a short line a call costs half as much again as the arithmetic.
  [[gnu::flatten]] void gather(Range lines, Index k, const double* along, double* per_line) const {
    for (Index i = lines.begin; i < lines.end; ++i, per_line += k) {
      add_products(entries(i), along, k, per_line);
    }
  }

  [[gnu::flatten]] void scatter(Range lines, Index k, const double* per_line, double* along) const {
    for (Index i = lines.begin; i < lines.end; ++i, per_line += k) {
      add_outer(entries(i), per_line, k, along);
    }
  }

  template <class From, class To>
  static const To* converted(const From* items, Index count, std::vector<To>& buffer) {
    if constexpr (std::is_same_v<From, To>) {
      return items;
    } else {
      if (std::ssize(buffer) < count) buffer.resize(count);
      for (Index e = 0; e < count; ++e) buffer[e] = static_cast<To>(items[e]);
      return buffer.data();
    }
  }

  const T* values_;
  const I* indices_;
  const Offset* offsets_;
};

}  // namespace fenchel
