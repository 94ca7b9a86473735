// Preconditioned conjugate gradients on models, for a matrix that may be singular.
#pragma once

#include <functional>
#include <utility>

#include "fenchel/core/model.hpp"

namespace fenchel {

struct ConjugateGradients {
  std::function<Model(const Model&)> times;
  std::function<Model(const Model&)> precondition;
  int most_steps;
  double reduction;  // of the residual's square, as the preconditioner measures it
  std::function<bool(const Model& residual)> is_enough = {};

  Model solve(Model residual) const {
    Model solution(residual.features(), residual.outputs());
    Model direction = solution;
    double first = 0;
    double previous = infinity;
    for (int step = 0; step < most_steps; ++step) {
      const Model scaled = precondition(residual);
      const double size = scaled.dot(residual);
      if (step == 0) first = size;
      if (!(size > reduction * first) || size > 1e4 * first) break;
      direction.all() = scaled.all() + size / std::exchange(previous, size) * direction.all();
      const Model product = times(direction);
      const double curvature = product.dot(direction);
      if (!(curvature > 1e-12 * size)) break;
      solution.all() += size / curvature * direction.all();
      residual.all() -= size / curvature * product.all();
      if (is_enough && is_enough(residual)) break;
    }
    return solution;
  }
};

}  // namespace fenchel
