// The best factor for one line, given the other factor. No line's answer depends on another line.
#pragma once

#include "fenchel/low_rank/line_solver.hpp"

namespace fenchel::low_rank {

// The line's own effect, if the model has biases.
struct Effect {
  double ridge = 0;
  double* value = nullptr;
};

inline void converge(LineSolver& line, const StepRule& rule, double* x, Effect effect) {
  // The effect and the factor take turns, which needs far more steps than Newton's method alone.
  const int steps = effect.value ? 10'000 : 100;
  for (int step = 0; step < steps; ++step) {
    const bool has_moved =
        effect.value && line.improve_effect(rule, effect.ridge, x, *effect.value);
    if (!line.improve(rule, x).moved && !has_moved) return;
  }
}

// x starts at zero. A non-smooth loss gets the method of multipliers, on ever narrower roundings.
inline void embed(LineSolver& line, const Loss& loss, const Term& term, double* x, Effect effect) {
  if (loss.traits.smooth || line.size() == 0) {
    converge(line, {loss, term}, x, effect);
    return;
  }
  const double null_loss = line.evaluate(loss, x);
  Matrix multipliers = Matrix::Zero(line.size(), 1);
  double width = null_loss / double(line.size());
  for (int round = 0; round < 30 && width > 0; ++round, width /= 2) {
    line.shift(multipliers.data(), width);
    converge(line, {*loss.smoothed(width, 1e-3), term}, x, effect);
    multipliers = line.slopes();
    if (line.nonsmooth_gap(loss) <= 1e-11 * null_loss) return;
  }
}

}  // namespace fenchel::low_rank
