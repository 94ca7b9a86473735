// What is minimised: a risk plus a penalty.
#pragma once

#include "fenchel/penalties/penalty.hpp"
#include "fenchel/risk/risk.hpp"

namespace fenchel {

struct Problem {
  const Risk& risk;
  const Penalty& penalty;

  // The objective less the loss's floor, at a model that `at` evaluates.
  double excess(const Model& model, const Evaluation& at) const {
    return at.excess + penalty.value(model.coef());
  }
};

}  // namespace fenchel
