// The scores X w + b of a fitted model, with the same checks of X as a fit makes.
#pragma once

#include <atomic>

#include "fenchel/data/sweep.hpp"
#include "fenchel/data/validate.hpp"

namespace fenchel {

// `intercept` has one entry, and `scores` one row, for each column of `coef`.
inline void predict(const Context& context, const Design& X, ConstView coef,
                    const double* intercept, View scores) {
  require(coef.rows() == X.cols(), "X has ", X.cols(), " columns, but the model has ", coef.rows(),
          " features");
  if (X.rows() == 0) return;
  const Shape& shape = X.shape();
  // Where every entry takes part in a product, a bad one shows in the scores.
  const bool shows_in_scores = detail::has_row_blocks(shape) || (flat(coef) != 0).all();
  X.check_offsets();
  if (shape.sparse || !shows_in_scores) {
    X.for_line_blocks(context, X.workers(context, 1, 0), 1 << 14, [&](Range lines, Index) {
      X.check_indices(lines);
      if (!shows_in_scores) require_finite_lines(X, lines);
    });
  }
  std::atomic<bool> finite = true;
  const auto store = [&](Range rows, View block, Index) {
    if (!std::isfinite(flat(block).sum())) finite = false;
    add_to_rows(block, intercept);
    flat(View(&scores(rows.begin, 0), rows.size(), scores.cols())) = flat(block);
  };
  run(context, X, {coef.cols(), coef.data(), nullptr, store});
  require(finite || !X.remote(), "a product with X contains NaN or infinity");
  if (!finite) require_finite_lines(X, {0, shape.lines()});
}

}  // namespace fenchel
