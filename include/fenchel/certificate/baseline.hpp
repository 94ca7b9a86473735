// The best model without features, against which a gap is measured.
#pragma once

#include <memory>

#include "fenchel/certificate/dependence.hpp"
#include "fenchel/penalties/penalty.hpp"
#include "fenchel/risk/intercept.hpp"

namespace fenchel::detail {

struct Baseline {
  Model model;
  RowVector excess;  // its loss less the floor, in each output
  RowVector floor;   // the least that the loss can be, in each output
  std::shared_ptr<Dependences> dependences = std::make_shared<Dependences>();

  // Its coefficients are zero, or the nearest to that within the penalty's bounds.
  static Baseline fit(const Risk& risk, const Penalty& penalty) {
    Model model = risk.zero_model();
    penalty.make_feasible(model.coef());
    const RowVector excess = excess_by_output(risk, with_best_intercept(risk, model));
    RowVector floor = RowVector::Zero(risk.k());
    if (risk.samples.likelihood()) {
      floor[0] = risk.samples.likelihood()->floor;
    } else if (!risk.loss.traits.classifies() && risk.loss.traits.target != Target::real) {
      floor = output_means(risk, [&](Range, ConstView y, View block) {
        flat(block) = flat(y).unaryExpr([&](double target) { return risk.loss.floor(target); });
      });
    }
    return {std::move(model), excess, floor};
  }

  Baseline of_output(Index output) const {
    return {model.of_output(output), excess.segment(output, 1), floor.segment(output, 1),
            dependences};
  }
};

}  // namespace fenchel::detail
