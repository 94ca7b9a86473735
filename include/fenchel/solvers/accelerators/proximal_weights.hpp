// The weights kappa of the proximal term that makes a problem easy for one epoch of a stochastic
// solver: the least that bring its condition number down to about n (Lin, Mairal and Harchaoui
// 2018).
#pragma once

#include <algorithm>

#include "fenchel/risk/sizes.hpp"
#include "fenchel/solvers/common/metric.hpp"

namespace fenchel::detail {

// The loss's largest curvature. For a non-smooth loss there is none, and the change of slope over
// the spread of the targets stands in for it.
inline double working_curvature(const Risk& risk) {
  const LossTraits& loss = risk.loss.traits;
  if (loss.smooth) return loss.curvature_bound;
  if (loss.target != Target::real) return 1;
  const RowVector mean = weighted_means(risk, [](Range, ConstView y, View block) { block = y; });
  const RowVector spread = weighted_means(
      risk, [&](Range, ConstView y, View block) { block = (y.rowwise() - mean).cwiseAbs(); });
  return spread.mean() > 0 ? loss.slope_bound / spread.mean() : 1;
}

// The loss's largest curvature over n, times the mean squared row norm over the ridge: roughly the
// number of epochs that MISO needs for each digit.
inline double epochs_per_digit(const Problem& problem) {
  const Risk& risk = problem.risk;
  return working_curvature(risk) * mean_row_square(risk) / double(risk.n()) /
         (problem.penalty.terms.l2.min() + 1e-300);
}

// `ratio` is the condition number to aim for, over n. Each feature's
// weight follows its mean square, so that the columns' scale does not matter.
inline Metric proximal_weights(const Problem& problem, double ratio,
                               const Model* so_far = nullptr) {
  const Risk& risk = problem.risk;
  const PerItem& ridge = problem.penalty.terms.l2;
  const double budget = ratio * double(risk.n()) / working_curvature(risk);
  const double intercept_share = 0.02;
  Metric weights{0, risk.has_intercept ? 1 / (intercept_share * budget) : 0};
  if (epochs_per_digit(problem) <= ratio && ridge.min() > 0) return weights;
  if (risk.X.shape().has_rare_columns() && ridge.is_uniform()) {
    const double level = risk.moments().squares().sum() / budget;
    weights.coef = level > 0 ? std::max(level - ridge[0], 0.0) : 1;
    return weights;
  }
  Eigen::ArrayXd squares = risk.moments().squares();
  // Features that the penalty holds at zero get a stiff weight, which leaves more for the others.
  constexpr double stiffness = 30;
  const auto is_idle = [&](Index j) { return so_far && so_far->coef().row(j).isZero(0); };
  for (Index j = 0; j < risk.p(); ++j) squares[j] *= is_idle(j) ? stiffness : 1;
  // The least level such that the sum of square / max(ridge, level square) is within the budget.
  double level = double(risk.p()) / budget;
  for (int round = 0; round < 20; ++round) {
    double raised = 0;
    double spent = 0;
    for (Index j = 0; j < risk.p(); ++j) {
      if (level * squares[j] > ridge[j]) {
        raised += is_idle(j) ? 1 / stiffness : 1;
      } else if (squares[j] > 0) {
        spent += squares[j] / (is_idle(j) ? stiffness : 1) / ridge[j];
      }
    }
    const double next = raised / (budget - spent);
    if (!(next < 0.95 * level) || next <= 0) break;
    level = next;
  }
  const Eigen::ArrayXd own = ridge.all(risk.p());
  weights.coef =
      PerItem(Vector((level * (squares > 0 || own > 0).select(squares, 1) - own).max(0.0)));
  return weights;
}

}  // namespace fenchel::detail
