// Generalised low-rank models: A is approximated by X Y on its observed entries.
#pragma once

#include <algorithm>
#include <span>

#include "fenchel/core/limits.hpp"
#include "fenchel/low_rank/embed.hpp"
#include "fenchel/low_rank/fit.hpp"

namespace fenchel {

inline void require_factor(const char* name, const Matrix& factor, Index rows, Index cols) {
  require(factor.rows() == rows && factor.cols() == cols, name, " has shape (", factor.rows(), ", ",
          factor.cols(), "), but it must be (", rows, ", ", cols, ")");
  require_finite(name, std::span(factor.data(), factor.size()));
}

inline const Lines& lines_of(const Design& A) {
  require(A.lines(), "a low-rank model needs X in this process's memory");
  return *A.lines();
}

inline void require_room_for_factors(const Design& A, Index rank) {
  require(double(A.rows() + A.cols()) * double(rank) <= most_cells, "a rank of ", rank,
          " is too high for this X: (rows + columns) x rank is limited to ", most_cells);
}

// NaN marks a missing entry of A, and so does a cell that a sparse A does not store.
inline LowRankResult fit_low_rank(const Design& A, const LowRankOptions& options = {}) {
  const low_rank::Objective objective(options);
  require_room_for_factors(A, options.rank);
  require_tolerance(options.tol);
  require(options.max_iters > 0, "max_iters must be positive, but it is ", options.max_iters);
  require(options.certify != true || objective.nuclear_weight() > 0,
          "certify is set, but only a model with a ridge on both factors has a duality gap");
  const auto side = double(std::min(A.rows(), A.cols()));
  require(options.certify != true || side * side <= most_cells,
          "certify is set, but the proof needs a square matrix of ", side,
          " rows, and its cells are limited to ", most_cells);
  if (options.init_x.size() > 0 || options.init_y.size() > 0) {
    require_factor("init_x", options.init_x, A.rows(), options.rank);
    require_factor("init_y", options.init_y, options.rank, A.cols());
    require(
        !options.nonnegative || std::min(options.init_x.minCoeff(), options.init_y.minCoeff()) >= 0,
        "nonnegative is set, but the starting factors have negative entries");
  }
  if (options.init_row_effects.size() > 0 || options.init_column_effects.size() > 0) {
    require(options.biases, "starting effects are given, but biases is not set");
    require_factor("init_row_effects", options.init_row_effects, A.rows(), 1);
    require_factor("init_column_effects", options.init_column_effects, A.cols(), 1);
  }
  const Context context(options.n_threads, options.interrupted);
  const low_rank::Observed observed(context, lines_of(A), objective.is_binary());
  require(observed.count() > 0, "X has no observed entry");
  return low_rank::Fit(context, observed, objective, options).run();
}

// The X that minimises the objective for the rows of A, given a fitted Y. A row with nothing
// observed gets zeros. With biases, y has one more row, which is the mean plus each column's
// effect, and the result has one more column, which is each row's effect.
inline Matrix embed_rows(const Design& A, const Matrix& y, const LowRankOptions& options = {}) {
  const low_rank::Objective objective(options);
  require_room_for_factors(A, options.rank);
  require_factor("Y", y, options.rank + options.biases, A.cols());
  const Context context(options.n_threads, options.interrupted);
  const low_rank::Observed observed(context, lines_of(A), objective.is_binary(), false);
  Matrix x = zeros(A.rows(), low_rank::padded(options.rank));
  low_rank::Biases biases;
  if (options.biases) biases.effects = {Vector::Zero(A.rows()), y.bottomRows(1).transpose()};
  low_rank::sum_over_lines(
      context, observed[Order::rows], low_rank::with_padding(y.topRows(options.rank).transpose()),
      options.rank, [&](low_rank::LineSolver& line, Index i) {
        line.add(biases, Order::rows, i);
        low_rank::embed(line, *objective.loss, objective.terms.rows, &x(i, 0),
                        {objective.bias_ridge, options.biases ? &biases.effects.rows[i] : nullptr});
        return 0.0;
      });
  Matrix embedded(A.rows(), options.rank + options.biases);
  embedded.leftCols(options.rank) = x.leftCols(options.rank);
  if (options.biases) embedded.rightCols(1) = biases.effects.rows;
  return embedded;
}

}  // namespace fenchel
