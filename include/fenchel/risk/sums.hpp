// Sums over the samples for each output.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/matrix/local/views.hpp"
#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

// The weighted column sums of what `fill` puts in each block.
inline RowVector weighted_means(const Risk& risk, const Risk::Visit& fill) {
  const Dense<double> no_columns(nullptr, risk.held_rows(), 0);
  Model sums;
  Risk(risk.context, no_columns, risk.samples, true).pass(nullptr, &sums, fill);
  return sums.intercept();
}

// The same with less overhead, for a `fill` that overwrites the block.
inline RowVector output_means(const Risk& risk, const Risk::Visit& fill) {
  if (risk.k() > 1) return weighted_means(risk, fill);
  return RowVector::Constant(1, risk.mean(fill));
}

inline RowVector root_mean_squares(const Risk& risk, const Matrix& u) {
  return output_means(risk, [&](Range rows, ConstView,
                                View block) { flat(block) = flat(rows_of(u, rows)).square(); })
      .cwiseSqrt();
}

// The weighted sums of |u|: the scale of the rounding in the intercept's correlation.
inline RowVector absolute_means(const Risk& risk, const Matrix& u) {
  return output_means(
      risk, [&](Range rows, ConstView, View block) { flat(block) = flat(rows_of(u, rows)).abs(); });
}

// The loss less its floor in each output.
inline RowVector excess_by_output(const Risk& risk, const Evaluation& at) {
  if (risk.k() == 1) return RowVector::Constant(1, at.excess);
  return weighted_means(risk, [&](Range rows, ConstView y, View block) {
    Matrix slopes(rows.size(), risk.k());
    risk.loss.evaluate(y, rows_of(at.scores, rows), block, view(slopes));
  });
}

// The loss's mean second derivative in each output, where its slopes are u.
inline RowVector curvature_by_output(const Risk& risk, const Matrix& u) {
  if (risk.loss.traits.quadratic)
    return RowVector::Constant(risk.k(), risk.loss.traits.curvature_bound);
  return output_means(risk, [&](Range rows, ConstView y, View block) {
    risk.loss.curvature(y, rows_of(u, rows), block);
  });
}

// The share of its terms' size under which a sum of n terms counts as zero. It has to stay at the
// level of rounding: a residual that is merely small can hide a large error along columns that
// are nearly dependent.
inline double rounding_level(Index n) { return 1e-14 * std::max(1.0, std::sqrt(double(n) / 1e4)); }

}  // namespace fenchel::detail
