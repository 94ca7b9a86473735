// The line search of the Newton-like solvers. Scores are linear in the length of a step, so once
// its far end is evaluated the search needs no pass over X.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "fenchel/risk/problem.hpp"

namespace fenchel::detail {

// The share of the predicted decrease that a full step has to achieve (Nocedal and Wright 2006).
inline constexpr double armijo = 1e-4;

struct Iterate {
  const Model& model;
  const Evaluation& at;
  double excess;  // with the penalty
};

// What a quadratic model says of its step.
struct PredictedDecrease {
  double decrease;  // by the slope of the risk and the change of the penalty
  double dHd;       // the risk's curvature along the step
};

// The risk less its floor at the scores from + length (to - from).
inline double excess_between(const Risk& risk, const Matrix& from, const Matrix& to,
                             double length) {
  if (risk.loss.traits.couples_rows()) return risk.hazards_at(from + length * (to - from)).excess();
  return risk.mean([&](Range rows, ConstView y, View terms) {
    Matrix z(rows.size(), risk.k());
    Matrix slopes(rows.size(), risk.k());
    flat(z) =
        flat(rows_of(from, rows)) + length * (flat(rows_of(to, rows)) - flat(rows_of(from, rows)));
    risk.loss.evaluate(y, read(z), terms, view(slopes));
  });
}

// Where the function is nearly straight up to a sharp bend, the bend is the place to go: bisects
// towards `too_far` while the value keeps falling.
inline double refine(const std::function<double(double)>& value, double length, double reached,
                     double too_far) {
  for (int attempt = 0; attempt < 4; ++attempt) {
    const double further = std::sqrt(length * too_far);
    const double there = value(further);
    if (there < reached) {
      length = further;
      reached = there;
    } else {
      too_far = further;
    }
  }
  return length;
}

// A length under 1 that decreases a convex `value` well, given its value and slope at 0 and its
// value at 1; or 0 if there is none to be found.
inline double backtrack(const std::function<double(double)>& value, double at_zero, double slope,
                        double at_one) {
  double length = 1;
  double reached = at_one;
  double too_far = 1;
  for (int attempt = 0; attempt < 300; ++attempt) {
    const double parabola = -slope * length / (2 * (reached - at_zero - slope * length));
    length *= parabola > 0.1 ? std::min(parabola, 0.7) : 0.1;
    reached = value(length);
    if (reached < at_zero + 0.1 * slope * length) return refine(value, length, reached, too_far);
    too_far = length;
    if (-slope * length < epsilon * at_zero) break;
  }
  return 0;
}

// Evaluates `trial`, after pulling it back towards the iterate if the full step does not help.
// False if no part of the step does.
inline bool search_line(const Risk& risk, const Penalty& penalty, const Iterate& from,
                        const PredictedDecrease& predicted, Model& trial, Evaluation& at_trial) {
  const auto step = trial.all() - from.model.all();
  if (!trial.all().allFinite() || (step == 0).all()) return false;
  risk.evaluate(trial, at_trial);
  const double excess = at_trial.excess + penalty.value(read(trial.coef()));
  double length = 1;
  if (predicted.decrease < 1e-9 * from.excess && excess < from.excess * (1 + 1e-6)) {
    // Rounding may hide so small a decrease, but the gradients still show an overshoot.
    const double dHd = (step * (at_trial.gradient.all() - from.at.gradient.all())).sum();
    const double allowed =
        std::max(predicted.dHd, predicted.decrease > 1e-13 * from.excess ? predicted.decrease : 0);
    if (dHd > 1.9 * allowed && allowed > 0 && dHd > 1e-22 * from.excess) length = allowed / dHd;
  } else if (!(excess <= from.excess - armijo * predicted.decrease)) {
    Matrix between(risk.p(), risk.k());
    const auto value = [&](double t) {
      flat(between) = flat(from.model.coef()) + t * (flat(trial.coef()) - flat(from.model.coef()));
      return excess_between(risk, from.at.scores, at_trial.scores, t) +
             penalty.value(read(between));
    };
    length =
        predicted.decrease > 0 ? backtrack(value, from.excess, -predicted.decrease, excess) : 0;
  }
  if (length == 0 || length == 1) return length == 1;
  trial.all() = from.model.all() + length * step;
  penalty.make_feasible(trial.coef());
  risk.evaluate(trial, at_trial);
  return true;
}

}  // namespace fenchel::detail
