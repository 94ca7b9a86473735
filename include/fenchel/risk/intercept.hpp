// The best intercept for fixed coefficients, which needs no pass over X.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/risk/sums.hpp"

namespace fenchel::detail {

// A first guess for coefficients of zero. It is exact for most losses if there is no offset.
inline RowVector guess_intercept(const Risk& risk) {
  if (risk.loss.traits.couples_rows()) return RowVector::Zero(1);
  RowVector guess = weighted_means(risk, [](Range, ConstView y, View block) { block = y; });
  for (double& mean : guess) mean = risk.loss.constant_for(mean);
  if (risk.samples.has_offset()) {
    guess -= weighted_means(
        risk, [&](Range rows, ConstView, View block) { risk.samples.finish_scores(rows, block); });
  }
  return guess;
}

// Shifts the scores of `at`, which it evaluates, until a Newton step would gain less than the share
// `precision` of the risk, and returns the shift. Each output has a trust radius that halves when
// its slope changes sign, so the search also works where there is no curvature.
inline RowVector fit_intercept(const Risk& risk, Evaluation& at, double precision,
                               int rounds = 50) {
  RowVector shift = RowVector::Zero(risk.k());
  if (risk.loss.traits.couples_rows()) return risk.evaluate_scores(at), shift;
  RowVector step = shift;
  RowVector newton_length = shift;
  RowVector radius = RowVector::Constant(risk.k(), infinity);
  for (int round = 0;; ++round) {
    risk.evaluate_scores(at);
    const RowVector slope = weighted_means(
        risk, [&](Range rows, ConstView, View block) { block = rows_of(at.slopes, rows); });
    const RowVector curvature = weighted_means(risk, [&](Range rows, ConstView y, View block) {
      risk.loss.model_curvature(y, read(rows_of(at.scores, rows)), read(rows_of(at.slopes, rows)),
                                block);
    });
    double gain = 0;
    for (Index c = 0; c < risk.k(); ++c) {
      if (step[c] * slope[c] > 0) radius[c] = std::abs(step[c]) / 2;
      const double promising =
          at.excess / std::abs(slope[c]);  // the tangent reaches the floor here
      double length = std::min({std::abs(slope[c]) / curvature[c], promising, radius[c]});
      // Newton's steps creep down an exponential at an even pace.
      const bool creeps = round > 1 && radius[c] == infinity && length > 0.8 * newton_length[c];
      newton_length[c] = length;
      if (creeps) length = std::max(length, 2 * std::abs(step[c]));
      // Where all rows have one class the slope never vanishes, but only reaches the end of its
      // range.
      const bool has_slope = inverse_or_zero(std::abs(slope[c])) > 0;
      step[c] = has_slope && std::isfinite(length) ? std::copysign(length, -slope[c]) : 0;
      gain -= step[c] * slope[c];
      radius[c] *= 1.2;
    }
    if ((!(gain > precision * at.excess) && at.excess < infinity) || round == rounds) return shift;
    add_to_rows(view(at.scores), step.data());
    shift += step;
  }
}

// Gives the model its best intercept, if it has one, and evaluates it but for the gradient.
inline Evaluation with_best_intercept(const Risk& risk, Model& model) {
  Evaluation at;
  if (risk.has_intercept) model.intercept() = guess_intercept(risk);
  risk.predict(model, at.scores);
  if (risk.has_intercept) {
    model.intercept() += fit_intercept(risk, at, risk.loss.traits.smooth ? 1e-22 : 1e-2);
  } else {
    risk.evaluate_scores(at);
  }
  return at;
}

}  // namespace fenchel::detail
