// Fits one regularised linear model, and proves how good it is.
#pragma once

#include "fenchel/fit/task.hpp"

namespace fenchel {

// Throws std::invalid_argument for bad input, before any step is taken.
inline Result solve(const Design& X, const Values& y, const Options& options = {}) {
  const Task task(X, y, options);
  const auto penalty = task.penalties.make(task.penalties.given);
  Result result = task.fitter(false).fit(*penalty, task.start(*penalty), options.init_coef.given());
  result.lambd = task.penalties.given.lambd;
  return result;
}

}  // namespace fenchel
