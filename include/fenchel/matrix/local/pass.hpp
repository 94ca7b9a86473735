// A `Pass` over stored lines. Where a block of rows fits in the cache, both products share one
// read.
#pragma once

#include <algorithm>
#include <vector>

#include "fenchel/core/memory.hpp"
#include "fenchel/matrix/local/lines.hpp"

namespace fenchel {

namespace detail {

inline Index block_rows(const Shape& shape, Index k) {
  const double row_bytes = 1 + shape.entries_per_row() * double(shape.entry_bytes);
  if (!shape.by_rows()) return std::clamp<Index>(Index(256e3 / row_bytes) / 64 * 64, 512, 2048);
  const Index in_cache = Index(96e3 / row_bytes) / 8 * 8;
  return std::max<Index>(std::min(in_cache, block_entries / k), k == 1 ? 8 : 32);
}

// Whether a block of rows can be read once and then found in the cache.
inline bool has_row_blocks(const Shape& shape) {
  if (shape.by_rows()) return true;
  return !shape.sparse && shape.cols * shape.entry_bytes <= 16384 && shape.rows >= 2048;
}

inline void pass_by_row_blocks(const Context& context, const Lines& X, const Pass& pass) {
  const Shape& shape = X.shape();
  const Index k = pass.outputs;
  const Index p = shape.cols;
  const Index workers = X.workers(context, k, pass.adjoint ? p * k : 0);
  const Index height = std::min(block_rows(shape, k), shape.rows);
  const bool by_output = k > 1 && shape.by_rows() && !shape.sparse;
  Matrix transposed;
  if (by_output && pass.coef) transposed = ConstView(pass.coef, p, k).transpose();
  const double* w = by_output ? transposed.data() : pass.coef;

  std::vector<Matrix> partial(workers);
  context.parallel(workers, [&](Index worker) {
    double* g = pass.adjoint;
    if (g && (worker > 0 || by_output)) {
      allocate(partial[worker], k, p);
      g = partial[worker].data();
    }
    if (g) std::fill_n(g, p * k, 0.0);
    Matrix block(height, k);
    const Range share =
        shape.by_rows() ? X.share(worker, workers) : Range{0, shape.rows}.piece(worker, workers);
    context.for_blocks(share, height, 1, [&](Range rows, Index) {
      const View z = rows_of(block, {0, rows.size()});
      flat(z).setZero();
      const bool reads = p > 0 && pass.reads(rows);
      const Tile tile{rows, {0, p}, k == 1 && pass.coef && pass.adjoint};
      if (pass.coef && reads) X.multiply(tile, k, w, block.data());
      pass.visit(rows, z, worker);
      if (g && reads) X.multiply_transposed(tile, k, block.data(), g);
    });
  });
  if (!pass.adjoint) return;
  View total(pass.adjoint, p, k);
  // In parallel, or on a wide X with many workers this would take longer than the pass.
  const Index adders = context.workers_for(double((workers - 1) * p * k));
  context.for_blocks({0, p * k}, 4096, adders, [&](Range part, Index) {
    auto sum = flat(by_output ? view(partial[0]) : total).segment(part.begin, part.size());
    for (Index worker = 1; worker < workers; ++worker)
      sum += flat(partial[worker]).segment(part.begin, part.size());
  });
  if (by_output) total = partial[0].transpose();
}

// Z = X W by columns, skipping those whose coefficients are zero.
inline Matrix product_by_columns(const Context& context, const Lines& X, Index k, const double* w) {
  const Index workers = X.workers(context, k, X.rows() * k);
  PerWorker<Matrix> partial(workers, [&] { return zeros(X.rows(), k); });
  const auto is_zero = [&](Index j) {
    return std::all_of(w + j * k, w + (j + 1) * k, [](double value) { return value == 0; });
  };
  X.for_line_blocks(context, workers, 1 << 18, [&](Range cols, Index worker) {
    for (Index begin = cols.begin, end = begin; begin < cols.end; begin = ++end) {
      while (end < cols.end && !is_zero(end)) ++end;
      if (end == begin) continue;
      X.multiply({{0, X.rows()}, {begin, end}}, k, w + begin * k, partial[worker].data());
    }
  });
  return partial.total();
}

}  // namespace detail

inline void run_pass(const Context& context, const Lines& X, const Pass& pass) {
  if (detail::has_row_blocks(X.shape())) {
    detail::pass_by_row_blocks(context, X, pass);
    return;
  }
  const Index k = pass.outputs;
  Matrix z = pass.coef ? detail::product_by_columns(context, X, k, pass.coef) : zeros(X.rows(), k);
  for_row_blocks(context, X.rows(), k,
                 [&](Range rows, Index worker) { pass.visit(rows, rows_of(z, rows), worker); });
  if (!pass.adjoint) return;
  const Index entries = std::max<Index>(1 << 18, X.shape().sparse ? 0 : 32 * X.rows());
  X.for_line_blocks(context, X.workers(context, k, 0), entries, [&](Range cols, Index) {
    double* g = pass.adjoint + cols.begin * k;
    std::fill_n(g, cols.size() * k, 0.0);
    X.multiply_transposed({{0, X.rows()}, cols}, k, z.data(), g);
  });
}

}  // namespace fenchel
