// What is minimised: a risk plus a penalty.
#pragma once

#include "fenchel/penalties/penalty.hpp"
#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

struct Problem {
  const Risk& risk;
  const Penalty& penalty;

  // The objective less the loss's floor, at a model that `at` evaluates.
  double excess(const Model& model, const Evaluation& at) const {
    return at.excess + penalty.value(model.coef());
  }
  double excess(const Model& model) const { return excess(model, risk.value_at(model)); }

  // Whether it is several problems, one for each output, that share nothing but X. A penalty
  // without a structure is a caller's own, and may join the outputs without saying so.
  bool has_separate_outputs() const {
    return risk.k() > 1 && !risk.loss.traits.couples_outputs && penalty.acts_by_output() &&
           penalty.structure(0, 0);
  }
};

}  // namespace fenchel::detail
