// The choice of solver for an X whose lines are out of reach.
#pragma once

#include <string_view>

#include "fenchel/solvers/auto.hpp"

namespace fenchel {

// `null_excess` is the objective without features, less its floor.
inline std::string_view choose_remote_solver(const Problem& problem, double null_excess) {
  const LossTraits& loss = problem.risk.loss.traits;
  if (null_excess > 20 * loss.slope_bound * loss.slope_bound) return "multipliers";
  // Split by columns, it alone sends nothing of the size of the model between checks.
  if (problem.risk.X.shape().access == Access::columns && !cocoa_objection(problem)) return "cocoa";
  return second_order_solver(problem);
}

}  // namespace fenchel
