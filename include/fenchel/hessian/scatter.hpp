// The weighted scatter matrix of rows of X: with curvature as the weights, the risk's Hessian.
#pragma once

#include <cmath>
#include <numeric>

#include "fenchel/hessian/costs.hpp"
#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

// With an intercept, the Hessian in the variables w and b + mean . w is `matrix` beside `total`.
// Without one, the mean is zero.
struct Scatter {
  Symmetric matrix;  // the sum of weight (x - mean) (x - mean)'
  Vector mean;
  double total = 0;  // of the weights
  // On the diagonal of columns with one value in all these rows, so that their steps stay finite.
  Vector stand_ins = Vector::Zero(mean.size());
};

// A point among the rows, about which their sums do not cancel. The columns' means will do unless a
// row that counts for nothing here has moved them, and then the median of three rows stands in.
inline Vector centre_of(const Risk& risk, const WeightedLines& rows, double total) {
  const Moments& moments = risk.moments();
  if (!risk.X.lines() || rows.size() == 0) return moments.mean;
  WeightedLines three;
  double reached = 0;
  for (Index e = 0; e < rows.size() && three.size() < 3; ++e) {
    reached += rows.weights[e];
    if (reached >= total * double(three.size() + 1) / 4) three.add(rows.lines[e], 1);
  }
  Eigen::ArrayX3d values = Eigen::ArrayX3d::Zero(risk.p(), 3);
  read_lines(risk.context, *risk.X.lines(), Order::rows, three, [&](const LineReader& read) {
    LineBuffer buffer;
    for (Index e = read.part().begin; e < read.part().end; ++e)
      add_to(read(e, buffer), 1, &values(0, e));
  });
  if (three.size() < 3) return values.col(0);
  const Eigen::ArrayXd least = values.rowwise().minCoeff();
  const Eigen::ArrayXd most = values.rowwise().maxCoeff();
  const Eigen::ArrayXd median =
      values.col(0).min(values.col(1)).max(values.col(0).max(values.col(1)).min(values.col(2)));
  return ((moments.mean.array() - median).abs() > 10 * (most - least)).select(median, moments.mean);
}

// Centred and scaled on the way in, and scaled back on the way out.
inline Symmetric dense_scatter(const Risk& risk, const WeightedLines& rows, const Vector& centre,
                               double total, bool in_floats) {
  const Index p = risk.p();
  const Moments& moments = risk.moments();
  Eigen::ArrayXd unit = Eigen::ArrayXd::Ones(p + 1);
  unit.head(p) = moments.variance.array().sqrt();
  const Eigen::ArrayXd inverse = (unit.head(p) > 0).select(1 / unit.head(p), 0);
  const RowScaling scaling{centre, inverse, total, in_floats};
  Symmetric sums = risk.X.gram(risk.context, rows, &scaling);
  for_columns(risk.context, p + 1, [&](Index j) {
    sums.col(j).tail(p + 1 - j).array() *= unit.tail(p + 1 - j) * (unit[j] * total);
  });
  return sums;
}

inline Scatter scatter_of(const Risk& risk, const WeightedLines& rows, bool in_floats) {
  const Index p = risk.p();
  const Moments& moments = risk.moments();
  const double total = fenchel::total(
      risk.samples.communicator(), std::accumulate(rows.weights.begin(), rows.weights.end(), 0.0));
  if (!(total > 0)) return {Symmetric::Zero(p, p), Vector::Zero(p), 0};
  risk.context.count_work(double(rows.size()) * cost::outer_product(risk.X.shape(), p) +
                          5 * double(p * p));
  const Eigen::ArrayXd variance = moments.variance;
  const bool sparse = risk.X.shape().stays_sparse() &&
                      !(variance > 0 && variance < 1e-6 * moments.mean.array().square()).any();
  const Vector centre = sparse ? Vector::Zero(p) : centre_of(risk, rows, total);
  Symmetric sums = sparse ? risk.X.gram(risk.context, rows, nullptr)
                          : dense_scatter(risk, rows, centre, total, in_floats);
  const Vector shift = sums.row(p).head(p).transpose() / sums(p, p);
  Scatter scatter{{}, shift + centre, sums(p, p)};
  allocate(scatter.matrix, p, p);
  for_columns(risk.context, p, [&](Index j) {
    const double before = sums(j, j);
    auto column = sums.col(j).segment(j, p - j);
    column -= scatter.total * shift[j] * shift.tail(p - j);
    if (column[0] <= (in_floats && !sparse ? 1e-6 : 1e-13) * before) {
      column.setZero();
      if (variance[j] > 0 && (risk.has_intercept || scatter.mean[j] == 0))
        column[0] = scatter.stand_ins[j] =
            1e-6 * total * std::pow(scatter.mean[j] - moments.mean[j], 2);
    }
    if (!risk.has_intercept) column += scatter.total * scatter.mean[j] * scatter.mean.tail(p - j);
    scatter.matrix.col(j) = sums.col(j).head(p);
  });
  if (!risk.has_intercept) scatter.mean.setZero();
  return scatter;
}

}  // namespace fenchel::detail
