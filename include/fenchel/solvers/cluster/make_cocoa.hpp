// The solver `cocoa`, which is one of two methods according to how X is split.
#pragma once

#include <memory>

#include "fenchel/solvers/cluster/cocoa.hpp"
#include "fenchel/solvers/cluster/prox_cocoa.hpp"

namespace fenchel::detail {

// What the problem lacks, or null if `cocoa` can take it.
inline const char* cocoa_objection(const Problem& problem) {
  const Design& X = problem.risk.X;
  const LossTraits& loss = problem.risk.loss.traits;
  if (loss.couples_rows()) return "a loss other than 'cox'";
  if (X.communicator()) {
    const bool is_bounded = !loss.smooth || loss.curvature_bound < infinity;
    return is_bounded ? nullptr : "a loss of bounded curvature";
  }
  if (X.shape().access != Access::columns) return "an X that is split over a cluster";
  if (!problem.penalty.is_separable() || problem.penalty.terms.l1.max() == 0)
    return "the penalty 'l1' or 'elastic-net', or an X that is split by rows";
  if (!loss.smooth || loss.couples_outputs)
    return "a smooth loss other than 'multiclass-logistic', or an X that is split by rows";
  return nullptr;
}

inline std::unique_ptr<Solver> make_cocoa(const Problem& problem, const Model& start,
                                          const SolverSettings& settings) {
  if (!problem.risk.X.communicator()) return std::make_unique<ProxCocoa>(problem, start, settings);
  return std::make_unique<ProximalPoint>(std::make_unique<Cocoa>(problem, start, settings));
}

}  // namespace fenchel::detail
