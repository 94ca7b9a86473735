// The sizes of the rows, the columns and the products of X, each by the cheapest way that X offers.
// They set the scale of rounding, and the steps of stochastic solvers.
#pragma once

#include <cmath>
#include <optional>
#include <span>

#include "fenchel/matrix/local/absolute_products.hpp"
#include "fenchel/risk/sums.hpp"

namespace fenchel::detail {

// |X|' S |u|, beside the weighted sums of |u|: the scale of the rounding in [X 1]' S u. Where the
// entries of X are out of reach, the product of the two norms takes its place.
inline Model absolute_correlation(const Risk& risk, const Matrix& u) {
  Model sums = risk.zero_model();
  sums.intercept() = absolute_means(risk, u);
  if (risk.p() == 0) return sums;
  if (!risk.X.shows_entries()) {
    sums.coef() = risk.moments().squares().cwiseSqrt() * root_mean_squares(risk, u);
    return sums;
  }
  Matrix size = u.cwiseAbs();
  risk.samples.weights().scale(view(size));
  risk.X.for_parts([&](const Lines& part, Range held) {
    add_absolute_product(risk.context, part, true, &size(held.begin, 0), risk.k(),
                         sums.coef().data());
  });
  allreduce(risk.samples.communicator(), sums.coef());
  return sums;
}

// |X| |w|. Where the entries of X are out of reach, each is taken at its column's root mean square.
inline Matrix absolute_scores(const Risk& risk, ConstView w) {
  const Matrix size = w.cwiseAbs();
  if (!risk.X.shows_entries())
    return (risk.moments().squares().cwiseSqrt().transpose().lazyProduct(size))
        .replicate(risk.held_rows(), 1);
  Matrix sums = zeros(risk.held_rows(), w.cols());
  risk.X.for_parts([&](const Lines& part, Range held) {
    add_absolute_product(risk.context, part, false, size.data(), w.cols(), &sums(held.begin, 0));
  });
  return sums;
}

// The check of a sparse X in this process's memory leaves its lines' norms, which saves a pass.
inline bool knows_line_squares(const Risk& risk) {
  return risk.X.shape().sparse && risk.X.lines() && risk.line_squares().size() > 0;
}

// For each row, the sum over j of metric[j] x[j]^2.
inline Vector row_squares(const Risk& risk, const PerItem& metric) {
  if (metric.is_uniform() && knows_line_squares(risk) && risk.X.shape().by_rows())
    return metric[0] * risk.line_squares();
  return risk.X.row_norms(risk.context, metric.all(risk.p()), Vector::Zero(risk.p()));
}

// The weighted mean of the rows' squared norms.
inline double mean_row_square(const Risk& risk) {
  if (!knows_line_squares(risk) || !risk.X.shape().by_rows()) return risk.moments().squares().sum();
  const PerItem& weights = risk.samples.weights();
  const Vector& squares = risk.line_squares();
  double mean = 0;
  for (Index i = 0; i < risk.n(); ++i) mean += weights[i] * squares[i];
  return mean;
}

// A bound on the mean square of every column.
inline double largest_column_square(const Risk& risk) {
  return risk.knows_moments() || !knows_line_squares(risk)
             ? risk.moments().squares().maxCoeff()
             : risk.samples.weights().max() * risk.line_squares().sum();
}

// For each output, the sum over j of |w[j]| times the root of mean_square(j). With the columns'
// mean squares, that bounds the root mean square of |X| |w|.
template <class MeanSquare>
RowVector score_size(ConstView w, MeanSquare mean_square) {
  RowVector total = RowVector::Zero(w.cols());
  if (w.cols() > 1) {
    for (Index j = 0; j < w.rows(); ++j) total += std::sqrt(mean_square(j)) * w.row(j).cwiseAbs();
    return total;
  }
  for (Index j = 0; const double entry : std::span(w.data(), w.size())) {
    if (entry != 0) total[0] += std::sqrt(mean_square(j)) * std::abs(entry);
    ++j;
  }
  return total;
}

// A looser bound, where that spares the pass for the moments.
inline std::optional<RowVector> quick_score_size(const Risk& risk, ConstView w) {
  if (risk.knows_moments() || !knows_line_squares(risk)) return std::nullopt;
  const Vector& squares = risk.line_squares();
  const double heaviest = risk.samples.weights().max();
  if (!risk.X.shape().by_rows())
    return score_size(w, [&](Index j) { return heaviest * squares[j]; });
  RowVector norms = RowVector::Constant(w.cols(), w.cols() == 1 ? flat(w).square().sum() : 0);
  for (Index j = 0; j < w.rows() && w.cols() > 1; ++j) norms += w.row(j).cwiseAbs2();
  return (heaviest * squares.sum() * norms).cwiseSqrt();
}

}  // namespace fenchel::detail
