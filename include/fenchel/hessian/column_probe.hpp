// What a few random rows tell about the columns of X.
#pragma once

#include "fenchel/core/random.hpp"
#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

struct ColumnProbe {
  // The mean squared eigenvalue of the columns' correlation matrix: 1 if they are uncorrelated.
  double correlation = infinity;
  // Whether the rows missed much of some column's variance.
  bool has_rare_columns = true;
};

// A matrix with no rows to offer, such as CSC, gets the cautious answer.
inline ColumnProbe probe_columns(const Risk& risk, Random& random) {
  const Communicator* comm = risk.samples.communicator();
  if (!comm && !risk.X.shape().has(Order::rows)) return {};
  const Moments& moments = risk.moments();
  const Eigen::ArrayXd variance = moments.variance;
  const Eigen::ArrayXd unit = (variance > 0).select(variance.rsqrt(), 0);
  // Each column's squares, the squared products of neighbouring rows, and the count of rows.
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(risk.p() + 2);
  auto seen = sums.head(risk.p());
  double& products = sums[risk.p()];
  double& rows = sums[risk.p() + 1];
  Eigen::ArrayXd previous = seen;
  Eigen::ArrayXd row(risk.p());
  LineBuffer buffer;
  risk.X.for_parts([&](const Lines& part, Range) {
    const Index wanted = (200 * part.rows() + risk.n() - 1) / risk.n();
    for (Index r = 0; r < wanted && part.shape().has(Order::rows); ++r, ++rows) {
      row = -moments.mean;
      add_to(part.row(random.below(part.rows()), buffer), 1, row.data());
      row *= unit;
      seen += row.square();
      products += std::pow((row * previous).sum(), 2);
      previous = row;
    }
  });
  allreduce(comm, sums);
  if (rows == 0) return {};
  return {products / rows / double(risk.p()), (variance > 0 && seen < 0.4 * rows).any()};
}

}  // namespace fenchel::detail
