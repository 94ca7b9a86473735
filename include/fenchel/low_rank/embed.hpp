// The best factor for one line, given the other factor. No line's answer depends on another line.
#pragma once

#include "fenchel/low_rank/line_solver.hpp"

namespace fenchel::low_rank {

inline void converge(LineSolver& line, const StepRule& rule, double* x) {
  for (int step = 0; step < 100; ++step) {
    if (!line.improve(rule, x).moved) return;
  }
}

// x starts at zero. A non-smooth loss gets the method of multipliers, on ever narrower roundings.
inline void embed(LineSolver& line, const Loss& loss, const Term& term, double* x) {
  if (loss.traits.smooth || line.size() == 0) {
    converge(line, {loss, term}, x);
    return;
  }
  const double null_loss = line.evaluate(loss, x);
  Matrix multipliers = Matrix::Zero(line.size(), 1);
  double width = null_loss / double(line.size());
  for (int round = 0; round < 30 && width > 0; ++round, width /= 2) {
    line.shift(multipliers.data(), width);
    converge(line, {*loss.smoothed(width, 1e-3), term}, x);
    multipliers = line.slopes();
    if (line.nonsmooth_gap(loss) <= 1e-11 * null_loss) return;
  }
}

}  // namespace fenchel::low_rank
