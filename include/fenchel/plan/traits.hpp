// Reduces a problem to the plain numbers that the planner reads.
#pragma once

#include "fenchel/plan/planner.hpp"
#include "fenchel/solvers/table.hpp"

namespace fenchel::detail {

inline PenaltyTraits traits_of(const Penalty& penalty) {
  return {penalty.is_smooth(), penalty.is_separable(), penalty.has_blocks(),
          penalty.has_sparse_minimisers(), penalty.terms.l2.min() > 0};
}

// Whether even the rarest level of the largest factor is loose.
inline bool has_loose_levels(const Problem& problem) {
  const Risk& risk = problem.risk;
  const LossTraits& loss = risk.loss.traits;
  if (!loss.piecewise || !loss.smooth || loss.slope_bound < infinity) return false;
  const Range levels = risk.largest_factor();
  for (Index j = levels.begin; j < levels.end; ++j) {
    const double curvature = loss.curvature_bound * risk.moments().spread(j, false);
    if (curvature > 0 && curvature <= threshold::loose_level * problem.penalty.terms.l2[j])
      return false;
  }
  return levels.size() > 0;
}

// It takes a pass, and stops counting soon after `enough`.
inline double count_wanted_features(const Problem& problem, const Model& model, double enough) {
  Evaluation at;
  problem.risk.evaluate(model, at);
  return double(choose_features(problem, model, at.gradient, 1, 0, 2 * enough, 1).features.size());
}

inline ProblemTraits traits_of(const Problem& problem, double null_excess, const Model& start) {
  const Risk& risk = problem.risk;
  ProblemTraits traits{risk.X.shape(), risk.k(), risk.loss.traits, traits_of(problem.penalty),
                       null_excess};
  const HessianChooser hessians(risk, problem.penalty.terms.l2, 0);
  traits.has_factors = traits.shape.has_codes || risk.largest_factor().size() > 0;
  traits.hessian_passes = hessians.passes();
  traits.sampled_passes = hessians.sampler.passes();
  // Elsewhere no dual solver is a candidate, and the estimate would cost a pass.
  if (admits_dual_newton(traits) ||
      (has_fast_rows(traits.shape) &&
       (traits.loss.smooth ? traits.shape.sparse && !traits.has_factors
                           : traits.penalty.separable)))
    traits.epochs_per_digit = epochs_per_digit(problem);
  if (traits.loss.smooth && traits.penalty.smooth)
    traits.newton_step = ExactNewton::step_cost(problem);
  if (InteriorPoint::takes(problem) && InteriorPoint::is_lean(risk)) {
    traits.interior_cost = InteriorPoint::cost_of(problem);
    traits.interior_bytes = InteriorPoint::bytes_of(risk);
  }
  traits.is_ridge_softmax = !solver_named("softmax-newton").objection(problem);
  traits.suits_cocoa = !cocoa_objection(problem);
  traits.has_loose_levels = traits.newton_step < infinity && has_loose_levels(problem);
  if (traits.penalty.selects && first_solver(traits) == "miso" && !has_ridge_for_miso(traits))
    traits.wanted_features =
        count_wanted_features(problem, start, threshold::miso::least_wanted_features);
  return traits;
}

}  // namespace fenchel::detail
