// The choice of solver.
#pragma once

#include <string_view>

#include "fenchel/solvers/table.hpp"

namespace fenchel {

// The solver that converges in the fewest steps, whatever they cost. It takes any problem.
inline std::string_view second_order_solver(const Problem& problem) {
  if (problem.penalty.is_smooth()) return "quasi-newton";
  return problem.penalty.has_blocks() ? "cd" : "prox-newton";
}

// Never one that would convert X.
inline std::string_view choose_solver(const Problem& problem) {
  const Risk& risk = problem.risk;
  const double hessian_passes = Curvature(risk, problem.penalty.terms.l2, 0).passes();
  if (risk.X.shape().by_rows() && risk.X.shape().sparse && hessian_passes > 20 &&
      epochs_per_digit(problem) < 10)
    return "miso";
  return second_order_solver(problem);
}

}  // namespace fenchel
