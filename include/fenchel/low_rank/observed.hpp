// The observed entries of a matrix, by rows and by columns. NaN marks an entry that is missing, and
// so does a cell that a sparse matrix does not store.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "fenchel/matrix/local/views.hpp"

namespace fenchel::low_rank {

// One of something for the rows, and one for the columns.
template <class T>
struct BySide {
  T rows;
  T columns;

  T& operator[](Order side) { return side == Order::rows ? rows : columns; }
  const T& operator[](Order side) const { return side == Order::rows ? rows : columns; }
};

inline constexpr std::array both_sides{Order::rows, Order::columns};

inline Range entries_of(const Lines& lines, Index line) {
  return {lines.entries_before(line), lines.entries_before(line + 1)};
}

class Observed {
 public:
  // Borrows A where it can serve as it is. If `binary`, 0 and 1 are read as -1 and +1.
  // Without `needs_columns`, only the rows may be read.
  Observed(const Context& context, const Lines& A, bool binary, bool needs_columns = true)
      : binary_(binary) {
    const Order stored = A.shape().order;
    const Survey found = survey(context, A);
    if (!A.shape().sparse || found.has_nan || found.has_zero_label) {
      owned_[stored] = compressed(context, A);
    }
    lines_[stored] = owned_[stored] ? owned_[stored].get() : &A;
    if (stored == Order::rows && found.ascending && !needs_columns) return;
    transpose(context, stored);
    if (found.ascending) return;
    // Transposing sorts each line, and so brings the repeats of a cell together.
    const Lines& sorted = *lines_[other(stored)];
    if (!sorted.check_indices({0, sorted.shape().lines()})) throw DuplicateEntries();
    transpose(context, other(stored));
  }

  const Lines& operator[](Order side) const { return *lines_[side]; }
  Index lines(Order side) const { return lines_[side]->shape().lines(); }
  Index count() const { return lines_.rows->entries_before(lines(Order::rows)); }
  double density() const {
    return double(count()) / double(lines(Order::rows)) / double(lines(Order::columns));
  }

 private:
  struct Survey {
    bool ascending = true;
    bool has_nan = false;
    bool has_zero_label = false;
    bool has_negative_label = false;
  };

  Survey survey(const Context& context, const Lines& A) const {
    A.check_offsets();
    std::vector<Survey> parts(A.workers(context, 1, 0));
    A.for_line_blocks(context, std::ssize(parts), 1 << 12, [&](Range lines, Index worker) {
      Survey found = parts[worker];
      found.ascending &= A.check_indices(lines);
      LineBuffer buffer;
      for (Index i = lines.begin; i < lines.end; ++i) {
        const Line line = A.stored_line(i, buffer);
        if (!binary_ && line.stored().abs().sum() <= largest_value) continue;
        line.for_each([&](Index j, double value) {
          A.shape().by_rows() ? note(found, i, j, value) : note(found, j, i, value);
        });
      }
      parts[worker] = found;
    });
    Survey all;
    for (const Survey& part : parts) {
      all = {all.ascending && part.ascending, all.has_nan || part.has_nan,
             all.has_zero_label || part.has_zero_label,
             all.has_negative_label || part.has_negative_label};
    }
    require(!all.has_zero_label || !all.has_negative_label,
            "X holds both 0 and -1, and the logistic loss needs two classes: mark a missing entry "
            "with NaN");
    return all;
  }

  void note(Survey& found, Index row, Index column, double value) const {
    if (std::isnan(value)) {
      found.has_nan = true;
    } else if (std::abs(value) > largest_value) {
      refuse("X contains ", fault_of(value), " at row ", row, ", column ", column);
    } else if (binary_) {
      if (value != 0 && std::abs(value) != 1) {
        refuse("the logistic loss needs entries of -1 and 1, or of 0 and 1, but X has ", value,
               " at row ", row, ", column ", column);
      }
      found.has_zero_label |= value == 0;
      found.has_negative_label |= value == -1;
    }
  }

  std::unique_ptr<Lines> compressed(const Context& context, const Lines& A) const {
    const Index workers = A.workers(context, 1, 0);
    SparseArrays arrays;
    arrays.offsets.resize(A.shape().lines() + 1);
    A.for_lines(context, workers, [&](Index i, const Line& line, Index) {
      arrays.offsets[i + 1] = line.size - line.stored().isNaN().count();
    });
    std::partial_sum(arrays.offsets.begin(), arrays.offsets.end(), arrays.offsets.begin());
    arrays.values.resize(arrays.offsets.back());
    arrays.indices.resize(arrays.offsets.back());
    A.for_lines(context, workers, [&](Index i, const Line& line, Index) {
      Index place = arrays.offsets[i];
      line.for_each([&](Index j, double value) {
        if (std::isnan(value)) return;
        arrays.values[place] = binary_ && value == 0 ? -1 : value;
        arrays.indices[place++] = std::int32_t(j);
      });
    });
    return std::make_unique<OwnedSparse>(std::move(arrays), A.rows(), A.cols(), A.shape().order);
  }

  void transpose(const Context& context, Order from) {
    const Lines& A = *lines_[from];
    owned_[other(from)] = reoriented(context, A, all_indices(A.rows()), all_indices(A.cols()));
    lines_[other(from)] = owned_[other(from)].get();
  }

  bool binary_;
  BySide<std::unique_ptr<Lines>> owned_;
  BySide<const Lines*> lines_{};
};

}  // namespace fenchel::low_rank
