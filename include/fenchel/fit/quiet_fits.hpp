// Fits that the caller does not see: they tighten a certificate, or find where a path starts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "fenchel/fit/driver.hpp"
#include "fenchel/plan/traits.hpp"

namespace fenchel::detail {

inline std::unique_ptr<Solver> second_order(const Problem& problem, const Model& start, double tol,
                                            std::uint64_t seed) {
  return solver_named(second_order_solver(problem.risk.loss.traits, traits_of(problem.penalty)))
      .make(problem, start, {.seed = seed, .tol = tol, .is_near_optimum = true});
}

// The dual point of a Newton step gives a gap near the true error, where the model's own can be a
// million times too large. Takes up to `steps` such steps from `model`, whose excess is given, and
// returns whether the gap has come that near. The loss has to be smooth.
inline bool tighten_by_newton(Certifier& proofs, const Model& model, double excess, int steps,
                              std::uint64_t seed) {
  const auto newton = second_order(proofs.problem, model, 1e-13, seed);
  for (int step = 1, next_check = 2; step <= steps; ++step) {
    const bool moved = newton->advance();
    if (moved && step < std::min(next_check, steps)) continue;
    const Certificate reached =
        proofs.check(newton->model(), newton->evidence(), Effort::thorough, 1e-9);
    if (reached.is_rounding || reached.gap <= 0.01 * (excess - reached.excess)) return true;
    if (!moved || step == steps) return reached.relative_gap < 1e-9;
    next_check = step + 1 + step / 3;
  }
  return false;
}

// Minus the risk's gradient in the coefficients, once the model has been given its exact intercept.
inline Matrix correlation_at(const Risk& risk, Model& model) {
  Evaluation at;
  risk.predict(model, at.scores);
  if (risk.has_intercept) model.intercept() += fit_intercept(risk, at, 1e-29, 10);
  risk.evaluate_scores(at);
  risk.correlate(at.slopes, at.gradient);
  return -at.gradient.coef();
}

// Fits precisely from `model`, and returns the correlations of the dual point.
inline Matrix correlation_at_optimum(const Problem& problem, const Baseline& baseline, Model& model,
                                     std::uint64_t seed) {
  Options quiet;
  quiet.tol = 1e-12;
  quiet.max_epochs = 2000;
  Certifier proofs(problem, baseline);
  Log log{quiet};
  const auto solver = second_order(problem, model, quiet.tol, seed);
  Driver(proofs, problem.risk.loss.traits.smooth ? Demand::model : Demand::gap, log)
      .run(*solver, false);
  model = solver->model();
  if (problem.risk.loss.traits.smooth) return correlation_at(problem.risk, model);
  Model correlation;
  problem.risk.correlate(*solver->evidence().dual, correlation);
  return -correlation.coef();
}

}  // namespace fenchel::detail
