// Minimises a non-smooth function through ever closer smooth approximations, each from the answer
// to the last (Nesterov 2005; Becker, Bobin and Candes 2011).
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "fenchel/optimize/minimize.hpp"

namespace fenchel::optimize {

// The smoothing parameter falls from `mu` to `mu_min`, by the factor `shrink` at each stage.
struct Schedule {
  double mu = 1;
  double mu_min = 1e-4;
  double shrink = 0.2;
};

struct SmoothedMinimum : Minimum {
  double mu = 0;  // of the last stage, to which the value and the residual belong
};

// `settings.max_iter` holds for each stage. `settings.tol` is the last one's; the others get more.
inline SmoothedMinimum continuation(const std::function<Function(double mu)>& smoothed,
                                    ConstView x0, const Schedule& schedule = {},
                                    const Settings& settings = {}) {
  require(check(settings).needs_smoothness, "method '", settings.method,
          "' gains nothing from smoothing");
  require(schedule.mu_min > 0 && schedule.mu_min <= schedule.mu && schedule.mu < infinity,
          "0 < mu_min <= mu must hold, but mu_min is ", schedule.mu_min, " and mu is ",
          schedule.mu);
  require(schedule.shrink > 0 && schedule.shrink < 1,
          "shrink must lie strictly between 0 and 1, but it is ", schedule.shrink);
  constexpr double most_stages = 1e6;  // far beyond any use, and short of a run that never ends
  const double stages =
      (std::log(schedule.mu_min) - std::log(schedule.mu)) / std::log(schedule.shrink);
  require(stages <= most_stages, "shrink is so near 1 that it would take ", stages,
          " stages to reach mu_min, and the limit is ", most_stages);
  Settings stage = settings;
  Summary totals;
  Matrix x = x0;
  for (double mu = schedule.mu;;) {
    stage.tol = settings.tol * std::sqrt(mu / schedule.mu_min);
    Minimum reached = minimize(smoothed(mu), read(x), stage);
    reached.add_calls(totals);
    reached.iterations += totals.iterations;
    if (mu == schedule.mu_min || reached.ending == Ending::callback) return {reached, mu};
    const double next = std::max(schedule.shrink * mu, schedule.mu_min);
    stage.lipschitz = *reached.lipschitz * mu / next;
    mu = next;
    x = reached.x;
    totals = Summary(reached);
  }
}

}  // namespace fenchel::optimize
