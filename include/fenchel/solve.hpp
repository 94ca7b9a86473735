// Fits one regularised linear model, and proves how good it is.
#pragma once

#include "fenchel/fit/held_columns.hpp"
#include "fenchel/fit/validated_problem.hpp"

namespace fenchel {

// Throws std::invalid_argument for bad input, before any step is taken.
inline Result solve(const Design& X, const Values& y, const Options& options = {}) {
  const detail::HeldColumns held(X, options);
  const detail::ValidatedProblem problem(held.X(), y, held.options);
  const auto penalty = problem.penalties.make(problem.penalties.given);
  Result result =
      problem.fitter(false).fit(*penalty, problem.start(*penalty), options.init_coef.given());
  result.lambd = problem.penalties.given.lambd;
  if (options.standardize) result.units = problem.penalties.units();
  result.model = held.restored(std::move(result.model));
  held.restore_report(result);
  return result;
}

}  // namespace fenchel
