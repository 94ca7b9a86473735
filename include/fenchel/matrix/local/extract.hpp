// Owned copies of a part of a sparse matrix, in the other orientation.
#pragma once

#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "fenchel/core/memory.hpp"
#include "fenchel/matrix/local/sparse_lines.hpp"

namespace fenchel {

inline Indices all_indices(Index count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

// For each of `count` items, its place in `chosen`, or -1.
inline Indices positions_in(const Indices& chosen, Index count) {
  Indices positions(count, -1);
  for (Index place = 0; place < std::ssize(chosen); ++place) {
    positions[chosen[place]] = std::int32_t(place);
  }
  return positions;
}

struct SparseArrays {
  Vector values;
  Eigen::VectorXi indices;
  std::vector<std::int64_t> offsets;
};

class OwnedSparse : private SparseArrays, public SparseLines<double, std::int32_t, std::int64_t> {
 public:
  OwnedSparse(SparseArrays arrays, Index rows, Index cols, Order order)
      : SparseArrays(std::move(arrays)),
        SparseLines(values.data(), indices.data(), offsets.data(), offsets.back(), rows, cols,
                    order) {}
};

// X[rows, cols], as CSC if X is stored by rows and as CSR if by columns. Null if that would take
// more than `most_bytes`. Lines of X whose weight is zero come out empty.
inline std::unique_ptr<Lines> reoriented(const Context& context, const Lines& X,
                                         const Indices& rows, const Indices& cols,
                                         double most_bytes = infinity, const PerItem& weights = 1) {
  const Shape& shape = X.shape();
  const Indices& old_lines = shape.by_rows() ? rows : cols;
  const Indices& new_lines = shape.by_rows() ? cols : rows;
  const Index count = std::ssize(new_lines);
  const Indices position = positions_in(new_lines, shape.line_length());
  const Index workers = X.workers(context, 1, count);
  std::vector<std::vector<std::int64_t>> cursors(workers, std::vector<std::int64_t>(count));
  const auto for_each_entry = [&](auto visit) {
    context.for_blocks({0, std::ssize(old_lines)}, 256, workers, [&](Range part, Index worker) {
      LineBuffer buffer;
      Indices kept;
      std::int64_t* cursor = cursors[worker].data();
      for (Index i = part.begin; i < part.end; ++i) {
        if (weights[old_lines[i]] == 0) continue;
        const Line x = X.stored_line(old_lines[i], buffer);
        if (std::ssize(kept) < x.size) kept.resize(x.size);
        // Listed first, since no processor could predict a branch on which entries are wanted.
        Index size = 0;
        for (std::int32_t e = 0; e < x.size; ++e) {
          kept[size] = e;
          size += position[x.indices ? x.indices[e] : e] >= 0;
        }
        for (const Index e : std::span(kept).first(size))
          visit(cursor[position[x.indices ? x.indices[e] : e]], i, x.values[e]);
      }
    });
  };
  for_each_entry([](std::int64_t& cursor, Index, double) { ++cursor; });
  SparseArrays arrays;
  arrays.offsets.resize(count + 1);
  std::int64_t total = 0;
  for (Index line = 0; line < count; ++line) {
    for (auto& cursor : cursors) total += std::exchange(cursor[line], total);
    arrays.offsets[line + 1] = total;
  }
  if (12 * double(total) > most_bytes) return nullptr;
  allocate(arrays.values, total, 1);
  allocate(arrays.indices, total, 1);
  for_each_entry([&](std::int64_t& cursor, Index i, double value) {
    arrays.values[cursor] = value;
    arrays.indices[cursor++] = std::int32_t(i);
  });
  return std::make_unique<OwnedSparse>(std::move(arrays), std::ssize(rows), std::ssize(cols),
                                       other(shape.order));
}

}  // namespace fenchel
