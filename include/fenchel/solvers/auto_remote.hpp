// The choice of solver for an X whose lines are out of reach.
#pragma once

#include <string_view>

#include "fenchel/solvers/auto.hpp"

namespace fenchel {

// `null_excess` is the objective without features, less its floor.
inline std::string_view choose_remote_solver(const Problem& problem, double null_excess) {
  const LossTraits& loss = problem.risk.loss.traits;
  if (null_excess > 20 * loss.slope_bound * loss.slope_bound) return "multipliers";
  return second_order_solver(problem);
}

}  // namespace fenchel
