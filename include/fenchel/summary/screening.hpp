// Proves that coefficients are zero in every minimiser. It is gap-safe screening (Fercoq, Gramfort
// and Salmon 2015) about the model's own slopes: docs/summaries.md has the argument.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/risk/problem.hpp"
#include "fenchel/summary/inverse_hessian.hpp"

namespace fenchel::detail {

// The arithmetic that turns a gap into a bound keeps far more digits than this takes away.
inline constexpr double bound_margin = 1.001;

// How far each centred column's correlation with the slopes can be from that at the optimum. A loss
// whose curvature has no bound must have |l'''| <= l''.
inline Matrix correlation_radii(const Risk& risk, const Derivatives& at, double gap) {
  const Eigen::ArrayXd spreads = risk.spreads();
  Matrix radii(risk.p(), risk.k());
  if (const double most = risk.loss.traits.curvature_bound; most < infinity) {
    radii.colwise() = (2 * gap * most * spreads).sqrt().matrix();
    return radii;
  }
  // Bernstein's inequality, in which no entry is larger than the lightest row allows.
  // A risk set has a mean of its own, from which an entry can be twice as far.
  const double reach = at.hazards ? 2 : 1;
  const Vector shares = risk.samples.weights().all(risk.n());
  const double lightest = (shares.array() > 0).select(shares, 1).minCoeff();
  for (Index c = 0; c < risk.k(); ++c) {
    const Vector weights = shares.cwiseProduct(at.curvature.col(c));
    const double total = weights.sum();
    const Moments own = risk.X.moments(risk.context, PerItem(Vector(weights / total)));
    const Vector squares = total * (own.variance + (own.mean - risk.centre()).cwiseAbs2());
    radii.col(c) =
        (2 * gap * squares.array()).sqrt() + reach * gap / 3 * (spreads / lightest).sqrt();
  }
  return radii;
}

// For each coefficient. The penalty has to be a sum over blocks of features.
inline Mask proven_zeros(const Problem& problem, const Derivatives& at, double gap) {
  const Risk& risk = problem.risk;
  Model gradient;
  risk.correlate(at.slopes, gradient);
  gradient.centre_gradient(risk.centre());
  const Matrix radii = correlation_radii(risk, at, gap);
  if (!radii.allFinite()) return Mask::Zero(radii.size());
  const double rounding = rounding_level(risk.n()) * std::sqrt(risk.mean_square(at.slopes));
  // The hardest that the optimum's slopes can pull each coefficient in a direction that is open.
  Matrix pull(risk.p(), risk.k());
  problem.penalty.terms.for_each(risk.p(), risk.k(), [&](const Term& term, Index j, Index e) {
    constexpr double least_radius = 1e-100;  // a column of zeros proves nothing without a penalty
    const double radius = bound_margin * radii(e) + least_radius +
                          rounding * std::sqrt(risk.moments().spread(j, false));
    const double up = term.upper > 0 ? std::max(radius - gradient.all()[e], 0.0) : 0;
    const double down = term.lower < 0 ? std::max(radius + gradient.all()[e], 0.0) : 0;
    pull(e) = up >= down ? up : -down;
  });
  problem.penalty.argmin(view(pull), 1);
  return flat(pull) == 0;
}

}  // namespace fenchel::detail
