// Fits that the caller does not see: they tighten a certificate, or find where a path starts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "fenchel/fit/driver.hpp"
#include "fenchel/solvers/auto.hpp"

namespace fenchel {

class QuietFits {
 public:
  QuietFits(const Risk& risk, double null_excess, std::uint64_t seed)
      : risk_(risk), null_excess_(null_excess), seed_(seed) {}

  // A precise fit. Returns the correlations of its dual point.
  Matrix fit(const Penalty& penalty, Model& model) const {
    const Problem problem{risk_, penalty};
    Certifier proofs(problem, null_excess_);
    const auto solver = solve(problem, proofs, model, 1e-12);
    model = solver->model();
    if (risk_.loss.traits.smooth) return correlation_at(model);
    Model correlation;
    risk_.correlate(*solver->evidence().dual, correlation);
    return -correlation.coef();
  }

  // Minus the risk's gradient in the coefficients, once the model has been given its exact
  // intercept.
  Matrix correlation_at(Model& model) const {
    Evaluation at;
    risk_.predict(model, at.scores);
    if (risk_.has_intercept) model.intercept() += fit_intercept(risk_, at, 1e-29, 10);
    risk_.evaluate_scores(at);
    risk_.correlate(at.slopes, at.gradient);
    return -at.gradient.coef();
  }

  // The dual point of a Newton step gives a gap near the true error, where the model's own can be
  // a million times too large. Takes up to `steps` such steps from `model`, whose excess is given.
  void tighten(const Penalty& penalty, Certifier& proofs, const Model& model, double excess,
               int steps) const {
    const Problem problem{risk_, penalty};
    if (!risk_.loss.traits.smooth) {  // a kink's dual variables are good only near the end of a fit
      solve(problem, proofs, model, 1e-9);
      return;
    }
    const auto newton = second_order(problem, model, 1e-13);
    for (int step = 1, next_check = 2; step <= steps; ++step) {
      const bool moved = newton->advance();
      if (moved && step < std::min(next_check, steps)) continue;
      const Certificate reached = proofs.check(newton->model(), newton->evidence(),
                                               moved ? Effort::normal : Effort::thorough);
      if (!moved || reached.is_rounding || reached.gap <= 0.01 * (excess - reached.excess)) return;
      next_check = step + 1 + step / 3;
    }
  }

 private:
  std::unique_ptr<Solver> second_order(const Problem& problem, const Model& start,
                                       double tol) const {
    return solver_named(second_order_solver(problem))
        .make(problem, start, {.seed = seed_, .tol = tol, .is_near_optimum = true});
  }

  // Returns the solver where it ended.
  std::unique_ptr<Solver> solve(const Problem& problem, Certifier& proofs, const Model& start,
                                double tol) const {
    Options quiet;
    quiet.tol = tol;
    quiet.max_epochs = 2000;
    auto solver = second_order(problem, start, tol);
    Driver(risk_, proofs, quiet, Clock::now(), {}).run(*solver, false);
    return solver;
  }

  const Risk& risk_;
  double null_excess_;
  std::uint64_t seed_;
};

}  // namespace fenchel
