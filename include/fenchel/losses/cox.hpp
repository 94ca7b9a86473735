// Cox's proportional hazards (1972). It is no sum over rows, so `PartialLikelihood` has its value
// and its slopes. But given the baseline hazard, each row is a Poisson count of 0 or 1 events, with
// the same slope. That loss's curvature bounds this one's from above, and steers the solvers.
#pragma once

#include <stdexcept>

#include "fenchel/losses/poisson.hpp"

namespace fenchel {

// The y that its methods get is each row's event.
class Cox final : public Poisson {
 public:
  Cox()
      : Poisson({.target = Target::survival, .curvature_bound = infinity, .has_asymptote = true}) {}

  void evaluate(ConstView /*y*/, ConstView /*z*/, View /*excess*/, View /*slope*/) const override {
    throw std::logic_error("loss 'cox' has no value for single rows");
  }
  void fenchel_young(ConstView /*y*/, ConstView /*z*/, ConstView /*u*/,
                     View /*terms*/) const override {
    throw std::logic_error("loss 'cox' has no gap for single rows");
  }
};

}  // namespace fenchel
