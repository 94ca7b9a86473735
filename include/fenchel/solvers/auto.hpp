// The choice of solver.
#pragma once

#include <string_view>

#include "fenchel/solvers/table.hpp"

namespace fenchel {

// The solver that converges in the fewest steps, whatever they cost. It takes any problem.
inline std::string_view second_order_solver(const Problem& problem) {
  if (!problem.risk.loss.traits.smooth) return "multipliers";
  if (problem.penalty.is_smooth()) return "quasi-newton";
  return problem.penalty.has_blocks() ? "cd" : "prox-newton";
}

// Whether to solve the outputs one at a time. Sharing each read of X is worth more where X is far
// larger than the cache, and sharing one Hessian where that is exact for all.
inline bool splits_outputs(const Problem& problem) {
  const LossTraits& loss = problem.risk.loss.traits;
  const bool is_separate =
      problem.risk.k() > 1 && !loss.couples_outputs && problem.penalty.acts_by_output();
  return is_separate && !(loss.quadratic && problem.penalty.is_smooth()) &&
         problem.risk.X.shape().bytes() < 1e8;
}

// Never one that would convert X. `null_excess` is the objective without features, less its floor.
inline std::string_view choose_solver(const Problem& problem, double null_excess) {
  const Risk& risk = problem.risk;
  const Shape& shape = risk.X.shape();
  const LossTraits& loss = risk.loss.traits;
  const Penalty& penalty = problem.penalty;
  const bool is_csr = shape.sparse && shape.by_rows();
  const bool has_cheap_hessian = Curvature(risk, penalty.terms.l2, 0).passes() < 20;

  if (!loss.smooth) {
    const bool is_easy = is_csr && penalty.is_smooth() &&
                         epochs_per_digit(problem) < (has_cheap_hessian ? 0.3 : 100);
    return is_easy ? "dual-cd" : "multipliers";
  }
  // Huber's loss is all but a kink when delta is small beside the residuals.
  if (null_excess > 20 * loss.slope_bound * loss.slope_bound) return "multipliers";
  if (!is_csr || has_cheap_hessian || loss.curvature_bound == infinity)
    return second_order_solver(problem);

  // Large sparse rows: MISO needs a ridge that is strong enough, or many samples to a feature.
  const bool is_tall = risk.n() > 5 * risk.p();
  const bool columns_fit = 12 * double(shape.entries) < shape.spare_bytes();
  if (penalty.is_smooth())
    return epochs_per_digit(problem) <= (is_tall ? 4 : 8) ? "miso" : "quasi-newton";
  if (is_tall && !columns_fit && penalty.has_blocks() && penalty.has_sparse_minimisers())
    return "miso";
  return second_order_solver(problem);
}

}  // namespace fenchel
