// Finds the largest factor of a one-hot coded X, which is neighbouring columns that never share a
// row, and cross-tabulates it with the other columns.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/matrix/local/outer_products.hpp"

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

// A factor is worth setting apart if it has most of the columns, and leaves few enough for a dense
// matrix.
inline Index fewest_levels_apart(const Shape& shape) {
  constexpr Index fewest_columns = 200;  // a whole Hessian of fewer costs next to nothing
  if (shape.cols < fewest_columns || !shape.stays_sparse()) return shape.cols + 1;
  const auto most_others = Index(std::sqrt(shape.factor_bytes() / 64));
  return std::max(shape.cols / 2, shape.cols - most_others);
}

// Empty unless the run is that long. Other sparse data are ruled out by their first few lines.
inline Range disjoint_columns(const Lines& X) {
  const Shape& shape = X.shape();
  const Index least = fewest_levels_apart(shape);
  if (least > shape.cols) return {};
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

// Each has a table of its own, of this size.
inline Index cross_tab_workers(const Context& context, const Lines& X, double cost, Index size) {
  const double bytes = 8 * double(size) * double(X.cols() + 1);
  return std::min(context.workers_for(cost), Index(1 + X.shape().spare_bytes() / 2 / bytes));
}

// `Design::cross_tabulate`, a sparse row at a time.
inline CrossTab cross_tabulate_rows(const Context& context, const Lines& X,
                                    const WeightedLines& rows, Range levels) {
  const Index size = X.cols() + 1 - levels.size();
  const Index workers = cross_tab_workers(context, X, 10 * double(rows.size()), size);
  PerWorker<CrossTab> tables(workers, [&] { return CrossTab(size, levels.size()); });
  read_lines(context, X, Order::rows, rows, [&](const LineReader& read) {
    context.for_blocks(read.part(), 1024, workers, [&](Range places, Index worker) {
      LineBuffer buffer;
      std::vector<double> values(size);
      Indices indices(size);
      for (Index r = places.begin; r < places.end; ++r) {
        Line others{values.data(), indices.data(), 0};
        Index level = -1;
        double entry = 0;
        read(r, buffer).for_each([&](Index j, double value) {
          if (j >= levels.begin && j < levels.end) {
            level = j - levels.begin;
            entry = value;
          } else {
            values[others.size] = value;
            indices[others.size++] = std::int32_t(j < levels.end ? j : j - levels.size());
          }
        });
        add_sparse_square(others, rows.weights[r], tables[worker].others);
        if (level < 0) continue;
        double* sums = &tables[worker].by_level(level, 0);
        add_to(others, rows.weights[r] * entry, sums);
        sums[size - 1] += rows.weights[r] * entry;
        tables[worker].squares[level] += rows.weights[r] * entry * entry;
      }
    });
  });
  CrossTab all = tables.total();
  fold_upper_triangle(context, all.others);
  return all;
}

}  // namespace fenchel
