// A guess at the next model of a path, on the line through the last two. The lasso's path is such a
// line for as long as no feature joins or leaves.
#pragma once

#include <utility>

#include "fenchel/risk/problem.hpp"

namespace fenchel::detail {

class PathPredictor {
 public:
  // `model` solves the last problem, and the next penalty is `factor` times that one.
  void record(const Model& model, double factor) {
    const double reach = (factor - 1) * factor_ / (factor_ - 1);
    step_ = Model();
    if (!last_.empty() && reach > 0 && reach < 2) {
      step_ = model - last_;
      step_.all() *= reach;
    }
    last_ = model;
    factor_ = factor;
  }

  // Moves `model`, which is on these features and which `at` evaluates, if the guess is better.
  void apply(const Problem& problem, const Indices& features, Model& model, Evaluation& at) {
    if (step_.empty()) return;
    Model guess = std::exchange(step_, {}).gather(features);
    guess.all() += model.all();
    flat(guess.coef()) =
        (flat(guess.coef()) * flat(model.coef()) > 0).select(flat(guess.coef()), 0);
    problem.penalty.make_feasible(guess.coef());
    Evaluation there;
    problem.risk.evaluate(guess, there);
    if (!(problem.excess(guess, there) < problem.excess(model, at))) return;
    model = std::move(guess);
    at = std::move(there);
  }

 private:
  Model last_;
  Model step_;
  double factor_ = 1;
};

}  // namespace fenchel::detail
