// Finds the largest factor of a one-hot coded X: neighbouring columns that never share a row.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/matrix/local/lines.hpp"

namespace fenchel {
namespace detail {

// `clash[j]` is the last column before j that shares a row with it, or -1.
inline Range longest_run(const Indices& clash) {
  Range longest;
  for (Range run; run.end < std::ssize(clash);) {
    run.begin = std::max<Index>(run.begin, clash[run.end++] + 1);
    if (run.size() > longest.size()) longest = run;
  }
  return longest;
}

}  // namespace detail

// Empty unless the run has most of the columns, and leaves few enough for a dense matrix. Other
// sparse data are ruled out by their first few lines.
inline Range disjoint_columns(const Lines& X) {
  const Shape& shape = X.shape();
  constexpr Index fewest_columns = 200;  // a whole Hessian of fewer costs next to nothing
  if (shape.cols < fewest_columns || !shape.stays_sparse()) return {};
  const auto most_others = Index(std::sqrt(shape.factor_bytes() / 64));
  const Index least = std::max(shape.cols / 2, shape.cols - most_others);
  Indices clash(shape.cols, -1);
  Indices columns(shape.by_rows() ? 0 : shape.rows, -1);  // of a row, or the last in each row
  LineBuffer buffer;
  for (Index line = 0, next_look = 64; line < shape.lines(); ++line) {
    const Line x = X.stored_line(line, buffer);
    if (shape.by_rows()) {
      const std::int32_t* sorted = x.indices;
      if (!std::is_sorted(sorted, sorted + x.size)) {
        columns.assign(sorted, sorted + x.size);
        std::ranges::sort(columns);
        sorted = columns.data();
      }
      for (Index e = 1; e < x.size; ++e)
        if (clash[sorted[e]] < sorted[e - 1]) clash[sorted[e]] = sorted[e - 1];
    } else {
      x.for_each([&](Index i, double) {
        clash[line] = std::max(clash[line], std::exchange(columns[i], std::int32_t(line)));
      });
    }
    if (line < next_look) continue;
    if (detail::longest_run(clash).size() < least) return {};
    next_look *= 8;
  }
  const Range run = detail::longest_run(clash);
  return run.size() < least ? Range{} : run;
}

}  // namespace fenchel
