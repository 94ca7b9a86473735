// What the Newton-like solvers for a smooth loss and a ridge have in common.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "fenchel/solvers/common/line_search.hpp"

namespace fenchel::detail {

inline Model ridge_gradient(const PerItem& ridge, const Model& model, const Evaluation& at) {
  Model g = model;
  ridge.scale(g.coef());
  g.intercept().setZero();
  g.all() += at.gradient.all();
  return g;
}

// The squared gradient over twice the ridge, once the intercepts' slopes are taken out along the
// columns' means.
inline double ridge_gap(const Risk& risk, const PerItem& ridge, Model gradient) {
  gradient.centre_gradient(risk.moments().mean);
  flat(gradient.coef()) = flat(gradient.coef()).square();
  ridge.divide(gradient.coef());
  return flat(gradient.coef()).sum() / 2;
}

// If the loss ignores a shift of all outputs, the optimum has none. Keeping to that subspace hides
// the direction of least curvature, which no block of a preconditioner knows of.
inline void remove_shift(const Risk& risk, Model& model) {
  if (risk.loss.traits.couples_outputs)
    model.rows().colwise() -= Vector(model.rows().rowwise().mean());
}

// Moves `model`, which `at` evaluates, by the step or by the part of it that helps, which `step`
// then becomes. `decrement` is minus the objective's slope along it. `before` gets the old `at`.
inline bool step_under_ridge(const Risk& risk, const Penalty& penalty, double decrement,
                             Model& step, Model& model, Evaluation& at, Evaluation& before) {
  Model trial = model;
  trial.all() += step.all();
  penalty.terms.l2.scale(step.coef());
  const double ridge_dHd = (flat(step.coef()) * (flat(trial.coef()) - flat(model.coef()))).sum();
  const double decrease = std::max(decrement - ridge_dHd / 2, decrement / 2);
  const Iterate from{model, at, Problem{risk, penalty}.excess(model, at)};
  if (!search_line(risk, penalty, from, {decrease, decrease}, trial, before)) return false;
  step.all() = trial.all() - model.all();
  model = std::move(trial);
  std::swap(at, before);
  return true;
}

}  // namespace fenchel::detail
