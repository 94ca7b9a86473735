// A cheap guess at the gap of a model from its gradient, which leaves out the dual point's repair.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/risk/problem.hpp"

namespace fenchel::detail {

inline double estimate_gap(const Problem& problem, const Model& model, const Evaluation& at,
                           const Vector* centre) {
  const Penalty& penalty = problem.penalty;
  Matrix v = -at.gradient.coef();
  for (Index c = 0; c < v.cols() && centre; ++c) v.col(c) += *centre * at.gradient.intercept()[c];
  const FreeDirections free = penalty.free_directions(v.rows());
  for (const Index j : free.features) v.row(j).setZero();
  for (Index c = 0; c < v.cols() && free.constant; ++c) {
    const bool is_blocked =
        v.col(c).sum() < 0 && model.coef().col(c).minCoeff() == penalty.terms.lower[0];
    if (!is_blocked) v.col(c).array() -= v.col(c).mean();
  }
  const auto at_gauge = [&](bool ignore_ridge) {
    const double scale = 1 / std::max(1.0, penalty.gauge(read(v), ignore_ridge));
    // The certificate has only a chord for a loss that couples the rows.
    const double share = problem.risk.loss.traits.couples_rows() ? 1 : 1 - scale;
    return penalty.fenchel_young(model.coef(), read(v), scale) + share * (1 - scale) * at.excess;
  };
  const double gap =
      penalty.terms.l2.max() > 0 ? std::min(at_gauge(false), at_gauge(true)) : at_gauge(false);
  if (!problem.risk.has_intercept) return std::max(gap, 0.0);
  // The share of the slopes that is out of balance costs its square, or near a breakpoint itself.
  const double imbalance =
      at.gradient.intercept().squaredNorm() * inverse_or_zero(problem.risk.mean_square(at.slopes));
  return std::max(gap, 0.0) +
         at.excess *
             (problem.risk.loss.traits.slope_bound < infinity ? std::sqrt(imbalance) : imbalance);
}

}  // namespace fenchel::detail
