// What a few random rows tell about the columns of X.
#pragma once

#include "fenchel/core/random.hpp"
#include "fenchel/risk/risk.hpp"

namespace fenchel {

struct ColumnProbe {
  // The mean squared eigenvalue of the columns' correlation matrix: 1 if they are uncorrelated.
  double correlation = infinity;
  // Whether the rows missed much of some column's variance.
  bool has_rare_columns = true;
};

// A CSC matrix has no rows to offer, and gets the cautious answer.
inline ColumnProbe probe_columns(const Risk& risk, Random& random) {
  if (!risk.X.has(Order::rows)) return {};
  constexpr Index rows = 200;
  const Moments& moments = risk.moments();
  const Eigen::ArrayXd variance = moments.variance;
  const Eigen::ArrayXd unit = (variance > 0).select(variance.rsqrt(), 0);
  Eigen::ArrayXd seen = Eigen::ArrayXd::Zero(risk.p());
  Eigen::ArrayXd previous = seen;
  Eigen::ArrayXd row(risk.p());
  double products = 0;
  LineBuffer buffer;
  for (Index r = 0; r < rows; ++r) {
    row = -moments.mean;
    add_to(risk.X.row(random.below(risk.n()), buffer), 1, row.data());
    row *= unit;
    seen += row.square();
    products += std::pow((row * previous).sum(), 2);
    previous = row;
  }
  return {products / rows / double(risk.p()), (variance > 0 && seen < 0.4 * rows).any()};
}

}  // namespace fenchel
