// One pass over X that gives Z = X W to a visitor, block by block, and returns X' times whatever
// the visitor leaves in the block. Values with gradients and Hessian products are all made of it.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "fenchel/core/memory.hpp"
#include "fenchel/data/remote.hpp"

namespace fenchel {

struct Sweep {
  Index outputs = 1;
  const double* coef = nullptr;  // W, row-major; null for Z = 0
  double* adjoint = nullptr;     // overwritten, row-major; null if it is not wanted
  std::function<void(Range rows, View block, Index worker)> visit;
  // If given, a block of rows that all weigh nothing, as in a held-out fold, may go unread.
  const double* weights = nullptr;

  bool reads(Range rows) const {
    return !weights ||
           std::any_of(weights + rows.begin, weights + rows.end, [](double s) { return s != 0; });
  }
};

namespace detail {

inline constexpr Index block_entries = 1024;  // of Z: the loss's arrays stay in the first cache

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

inline void sweep_row_blocks(const Context& context, const Design& X, const Sweep& sweep) {
  const Shape& shape = X.shape();
  const Index k = sweep.outputs;
  const Index p = shape.cols;
  const Index workers = X.workers(context, k, sweep.adjoint ? p * k : 0);
  const Index height = std::min(block_rows(shape, k), shape.rows);
  const bool by_output = k > 1 && shape.by_rows() && !shape.sparse;
  Matrix transposed;
  if (by_output && sweep.coef) transposed = ConstView(sweep.coef, p, k).transpose();
  const double* w = by_output ? transposed.data() : sweep.coef;

  std::vector<Matrix> partial(workers);
  context.parallel(workers, [&](Index worker) {
    double* g = sweep.adjoint;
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
      const bool reads = p > 0 && sweep.reads(rows);
      if (sweep.coef && reads) X.multiply({rows, {0, p}}, k, w, block.data());
      sweep.visit(rows, z, worker);
      if (g && reads) X.multiply_transposed({rows, {0, p}}, k, block.data(), g);
    });
  });
  if (!sweep.adjoint) return;
  View total(sweep.adjoint, p, k);
  for (Index worker = 1; worker < workers; ++worker) {
    flat(by_output ? view(partial[0]) : total) += flat(partial[worker]);
  }
  if (by_output) total = partial[0].transpose();
}

// Z = X W by columns, skipping those whose coefficients are zero.
inline Matrix product_by_columns(const Context& context, const Design& X, Index k,
                                 const double* w) {
  std::vector<Matrix> partial(X.workers(context, k, X.rows() * k));
  for (Matrix& z : partial) z = zeros(X.rows(), k);
  const auto is_zero = [&](Index j) {
    return std::all_of(w + j * k, w + (j + 1) * k, [](double value) { return value == 0; });
  };
  X.for_line_blocks(context, std::ssize(partial), 1 << 18, [&](Range cols, Index worker) {
    for (Index begin = cols.begin, end = begin; begin < cols.end; begin = ++end) {
      while (end < cols.end && !is_zero(end)) ++end;
      if (end == begin) continue;
      X.multiply({{0, X.rows()}, {begin, end}}, k, w + begin * k, partial[worker].data());
    }
  });
  for (Index worker = 1; worker < std::ssize(partial); ++worker) {
    flat(partial[0]) += flat(partial[worker]);
  }
  return std::move(partial[0]);
}

}  // namespace detail

// Calls job(rows, worker) on blocks of the rows of an n x k array, without touching X.
inline void for_row_blocks(const Context& context, Index n, Index k,
                           const std::function<void(Range, Index)>& job) {
  context.count_work(300 + 1.5 * double(n * k));
  context.for_blocks({0, n}, 1 + detail::block_entries / k,
                     context.workers_for(double(n) * double(k) * 10), job);
}

inline void run(const Context& context, const Design& X, const Sweep& sweep) {
  context.count_reads(double(X.shape().entries));
  if (const Remote* remote = X.remote()) return remote->run(context, sweep);
  if (detail::has_row_blocks(X.shape())) {
    detail::sweep_row_blocks(context, X, sweep);
    return;
  }
  const Index k = sweep.outputs;
  Matrix z =
      sweep.coef ? detail::product_by_columns(context, X, k, sweep.coef) : zeros(X.rows(), k);
  for_row_blocks(context, X.rows(), k,
                 [&](Range rows, Index worker) { sweep.visit(rows, rows_of(z, rows), worker); });
  if (!sweep.adjoint) return;
  const Index entries = std::max<Index>(1 << 18, X.shape().sparse ? 0 : 32 * X.rows());
  X.for_line_blocks(context, X.workers(context, k, 0), entries, [&](Range cols, Index) {
    double* g = sweep.adjoint + cols.begin * k;
    std::fill_n(g, cols.size() * k, 0.0);
    X.multiply_transposed({{0, X.rows()}, cols}, k, z.data(), g);
  });
}

}  // namespace fenchel
