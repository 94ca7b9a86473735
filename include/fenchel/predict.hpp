// The scores X w + b of a fitted model, with the same checks of X as a fit makes.
#pragma once

#include <atomic>

#include "fenchel/matrix/local/views.hpp"

namespace fenchel {
namespace detail {

// Where every entry takes part in the product, a bad one shows in the scores.
inline void check_before_product(const Context& context, const Lines& X, ConstView coef) {
  const bool shows_in_scores = has_row_blocks(X.shape()) || (flat(coef) != 0).all();
  X.check_offsets();
  if (!X.shape().sparse && shows_in_scores) return;
  X.for_line_blocks(context, X.workers(context, 1, 0), 1 << 14, [&](Range lines, Index) {
    X.check_indices(lines);
    if (!shows_in_scores) require_finite_lines(X, lines);
  });
}

}  // namespace detail

// `intercept` has one entry, and `scores` one row, for each column of `coef`.
inline void predict(const Context& context, const Design& X, ConstView coef,
                    const double* intercept, View scores) {
  require(coef.rows() == X.cols(), "X has ", X.cols(), " columns, but the model has ", coef.rows(),
          " features");
  if (X.rows() == 0) return;
  const Lines* lines = X.lines();
  if (lines) detail::check_before_product(context, *lines, coef);
  std::atomic<bool> finite = true;
  const auto store = [&](Range rows, View block, Index) {
    if (!std::isfinite(flat(block).sum())) finite = false;
    add_to_rows(block, intercept);
    flat(View(&scores(rows.begin, 0), rows.size(), scores.cols())) = flat(block);
  };
  X.pass(context, {coef.cols(), coef.data(), nullptr, store});
  require(finite || lines, "a product with X contains NaN or infinity");
  if (!finite) require_finite_lines(*lines, {0, X.shape().lines()});
}

}  // namespace fenchel
