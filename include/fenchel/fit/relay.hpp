// Runs a fit: the named solver, or those that `auto` plans, each from where the last one left off.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "fenchel/fit/driver.hpp"
#include "fenchel/fit/quiet_fits.hpp"
#include "fenchel/solvers/auto.hpp"
#include "fenchel/solvers/by_output.hpp"

namespace fenchel {

class Relay {
 public:
  // `null_excess` is the best objective without features, less the floor.
  Relay(const Risk& risk, const Options& options, double null_excess, bool is_path,
        Clock::time_point started)
      : risk_(risk),
        options_(options),
        null_excess_(null_excess),
        started_(started),
        named_(solver_named(options.solver)),
        settings_{.seed = options.random_state,
                  .tol = options.tol,
                  .is_path = is_path,
                  .options = options.solver_options} {}

  // Fits from `start`. The solver is kept for the next penalty, if it can make use of that.
  Result fit(const Penalty& penalty, Model start, bool is_warm) {
    const Problem problem{risk_, penalty};
    // A whole fit for each output is too long a step for a caller who counts epochs.
    const bool by_output = !named_.make && splits_outputs(problem) && !options_.check_every &&
                           options_.max_epochs.value_or(infinity) >= 1000 &&
                           !options_.custom_penalty;
    Plan plan = named_.make ? Plan{{named_.name}}
                            : (by_output ? plan_by_output : plan_fit)(problem, null_excess_);
    Certifier proofs(problem, null_excess_);
    Driver driver(
        risk_, proofs, options_, started_, [&](const Model& model, double excess, double epochs) {
          if (!can_afford_newton(penalty, epochs)) return;
          QuietFits(risk_, null_excess_, settings_.seed).tighten(penalty, proofs, model, excess, 2);
        });
    for (Leg& leg : plan) {
      const SolverEntry& entry = able_solver(leg.solver, problem);
      settings_.budget = leg.budget;
      if (&leg != plan.data() || &entry != running_ || !solver_->continue_with(penalty)) {
        solver_.reset();
        solver_ = by_output && leg.may_split
                      ? std::make_unique<ByOutput>(problem, start, settings_, entry.make, leg)
                      : entry.make({oriented_for(entry.needs), penalty}, start, settings_);
        running_ = &entry;
      }
      start = Model();
      if (by_output) leg.budget *= double(risk_.k());
      if (driver.run(*solver_, std::exchange(is_warm, false), leg)) break;
      start = solver_->model();
    }
    Result result = driver.result(*solver_);
    // The loss ignores a common shift, and other libraries report the intercepts that sum to zero.
    if (risk_.loss.traits.couples_outputs && result.epochs > 0)
      result.model.intercept().array() -= result.model.intercept().mean();
    result.solver = running_->name;
    result.classes = risk_.samples.classes();
    return result;
  }

 private:
  const SolverEntry& able_solver(std::string_view name, const Problem& problem) const {
    const SolverEntry& entry = solver_named(name);
    if (const char* objection = entry.objection(problem))
      refuse("solver '", entry.name, "' needs ", objection, "; solver 'auto' takes this problem");
    require(!risk_.X.remote() || (entry.needs & (needs::rows | needs::columns)) == 0, "solver '",
            entry.name, "' reads single rows or columns, so it needs X in this process's memory; ",
            "solver 'auto' takes this problem, as do the batch solvers, such as 'fista'");
    return entry;
  }

  // Whether a true Newton step costs little, or no more than the fit has so far.
  bool can_afford_newton(const Penalty& penalty, double epochs) const {
    return risk_.loss.traits.smooth &&
           (risk_.X.shape().entries < 1'000'000 ||
            Curvature(risk_, penalty.terms.l2, 0).passes() < epochs + 3);
  }

  // A named solver that needs the other orientation of a sparse X gets a converted copy.
  const Risk& oriented_for(unsigned needed) {
    const Design& X = risk_.X;
    if ((needed & (X.has(Order::rows) ? needs::columns : needs::rows)) == 0 || !X.shape().sparse)
      return risk_;
    if (!turned_) {
      turned_ = reoriented(risk_.context, X, all_indices(risk_.n()), all_indices(risk_.p()));
      turned_risk_.emplace(risk_.on(*turned_));
    }
    return *turned_risk_;
  }

  const Risk& risk_;
  const Options& options_;
  double null_excess_;
  Clock::time_point started_;
  const SolverEntry& named_;
  SolverSettings settings_;
  std::unique_ptr<Design> turned_;
  std::optional<Risk> turned_risk_;
  const SolverEntry* running_ = nullptr;
  std::unique_ptr<Solver> solver_;
};

}  // namespace fenchel
