// The columns that the penalty does not hold in: it is zero on them, or so weak that the rounding
// in their correlation with a dual point is of its order. Where such columns nearly depend on each
// other, the optimum can lie far out along their difference without a trace in the correlations.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/risk/problem.hpp"
#include "fenchel/risk/sizes.hpp"

namespace fenchel::detail {

// `dual_size` is the root mean square of the dual point, and `excess` the objective less its floor.
inline Indices loose_columns(const Problem& problem, const FreeDirections& free, double dual_size,
                             double excess) {
  constexpr double harmless = 1e-9;  // the share of the objective that rounding may hide
  const Risk& risk = problem.risk;
  const Terms& terms = problem.penalty.terms;
  if (std::ssize(free.features) == risk.p()) return free.features;
  // What a norm allows the correlation of one column, or about that.
  double norm_weight = 0;
  if (!problem.penalty.is_separable()) {
    const Matrix ones = Matrix::Ones(risk.p(), risk.k());
    norm_weight = 1 / problem.penalty.gauge(read(ones), true);
  }
  const auto is_loose = [&](double mean_square, double l1, double l2) {
    const double noise = epsilon * std::sqrt(mean_square) * dual_size;
    return noise > harmless * (l1 + norm_weight) && noise * noise > harmless * l2 * excess;
  };
  if (!is_loose(largest_column_square(risk), terms.l1.min(), terms.l2.min())) return free.features;
  Indices loose;
  for (std::int32_t j = 0; j < risk.p(); ++j) {
    if (is_loose(risk.moments().spread(j, false), terms.l1[j], terms.l2[j]) ||
        std::ranges::binary_search(free.features, j))
      loose.push_back(j);
  }
  return loose;
}

}  // namespace fenchel::detail
