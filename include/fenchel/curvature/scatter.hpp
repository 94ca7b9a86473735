// The weighted scatter matrix of rows of X: with curvature as the weights, the risk's Hessian.
#pragma once

#include <cmath>
#include <numeric>

#include "fenchel/curvature/costs.hpp"
#include "fenchel/data/row_products.hpp"
#include "fenchel/risk/risk.hpp"

namespace fenchel {

// With an intercept, the Hessian in the variables w and b + mean . w is `matrix` beside `total`.
// Without one, the mean is zero.
struct Scatter {
  Symmetric matrix;  // the sum of weight (x - mean) (x - mean)'
  Vector mean;
  double total = 0;  // of the weights
};

namespace detail {

// Centred and scaled on the way in, and scaled back on the way out.
inline Symmetric dense_scatter(const Risk& risk, const WeightedLines& rows, double total,
                               bool in_floats) {
  const Index p = risk.p();
  const Moments& moments = risk.moments();
  Eigen::ArrayXd unit = Eigen::ArrayXd::Ones(p + 1);
  unit.head(p) = moments.variance.array().sqrt();
  const Eigen::ArrayXd inverse = (unit.head(p) > 0).select(1 / unit.head(p), 0);
  const RowScaling scaling{moments.mean, inverse, total, in_floats};
  Symmetric sums = row_products(risk.context, risk.X, rows, &scaling);
  for (Index j = 0; j <= p; ++j) {
    sums.col(j).tail(p + 1 - j).array() *= unit.tail(p + 1 - j) * (unit[j] * total);
  }
  return sums;
}

}  // namespace detail

inline Scatter scatter_of(const Risk& risk, const WeightedLines& rows, bool in_floats) {
  const Index p = risk.p();
  const Moments& moments = risk.moments();
  const double total = fenchel::total(
      risk.samples.team(), std::accumulate(rows.weights.begin(), rows.weights.end(), 0.0));
  if (!(total > 0)) return {Symmetric::Zero(p, p), Vector::Zero(p), 0};
  risk.context.count_work(double(rows.size()) * cost::outer_product(risk.X.shape(), p) +
                          5 * double(p * p));
  const Eigen::ArrayXd variance = moments.variance;
  const bool sparse = stays_sparse(risk.X.shape()) &&
                      !(variance > 0 && variance < 1e-6 * moments.mean.array().square()).any();
  Symmetric sums = sparse ? row_products(risk.context, risk.X, rows, nullptr)
                          : detail::dense_scatter(risk, rows, total, in_floats);
  const Vector shift = sums.row(p).head(p).transpose() / sums(p, p);
  Scatter scatter{{}, sparse ? shift : Vector(shift + moments.mean), sums(p, p)};
  for (Index j = 0; j < p; ++j) {
    const double before = sums(j, j);
    auto column = sums.col(j).segment(j, p - j);
    column -= scatter.total * shift[j] * shift.tail(p - j);
    if (column[0] < (in_floats && !sparse ? 1e-6 : 1e-13) * before) {  // constant on these rows
      column.setZero();
      column[0] = variance[j] > 0 ? 1e-6 * before : 0;
    }
    if (!risk.has_intercept) column += scatter.total * scatter.mean[j] * scatter.mean.tail(p - j);
  }
  allocate(scatter.matrix, p, p);
  scatter.matrix = sums.topLeftCorner(p, p);
  if (!risk.has_intercept) scatter.mean.setZero();
  return scatter;
}

}  // namespace fenchel
