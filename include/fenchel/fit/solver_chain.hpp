// Runs the stages of a plan in turn, each from the best model so far.
#pragma once

#include <memory>
#include <optional>

#include "fenchel/fit/driver.hpp"
#include "fenchel/fit/memory_gate.hpp"
#include "fenchel/fit/quiet_fits.hpp"
#include "fenchel/plan/traits.hpp"

namespace fenchel::detail {

class SolverChain {
 public:
  // Fits that run side by side share a `gate`.
  SolverChain(const Risk& risk, const Options& options, bool is_path, MemoryGate* gate = nullptr)
      : risk_(risk),
        named_(solver_named(options.solver)),
        settings_{.seed = options.random_state,
                  .zeros_tol = options.tol,
                  .is_path = is_path,
                  .options = options.solver_options},
        gate_(gate) {}

  // The solver is kept for the next penalty, if it can make use of that. `reported` is the
  // driver's. A chain that is `followed` by one for each output leaves out its dearest stages.
  Outcome run(Certifier& proofs, Log& log, Model start, bool is_warm, bool followed = false,
              Certifier* reported = nullptr) {
    const Problem& problem = proofs.problem;
    Plan plan = named_.make ? Plan{{named_.name}}
                            : plan_fit(traits_of(problem, proofs.baseline.excess.sum(), start));
    if (followed) plan.erase(std::ranges::find(plan, true, &Stage::is_last_resort), plan.end());
    const auto tighten = [&](const Model& model, double excess) {
      if (can_afford_newton(problem.penalty, log.epochs))
        tighten_by_newton(proofs, model, excess, 2, settings_.seed);
    };
    Driver driver(proofs, named_.make ? Demand::model : Demand::digits, log, tighten, reported);
    for (const Stage& stage : plan) {
      if (stage.is_last_resort && !is_worth(stage, driver)) continue;
      const MemoryGate::Pass pass(gate_, risk_.context, stage.bytes);
      const double epochs_before = log.epochs;
      const double work_before = risk_.work();
      const SolverEntry& entry = able_solver(stage.solver, problem);
      settings_.tol = driver.aim();
      settings_.budget = stage.budget;
      settings_.has_successor = &stage != &plan.back() && (&stage)[1].solver == "newton";
      const bool is_first = &stage == plan.data();
      if (!is_first || !solver_ || &entry != running_ || !solver_->continue_with(problem.penalty)) {
        solver_.reset();
        solver_ = entry.make({oriented_for(entry.needs), problem.penalty},
                             is_first ? start : driver.best().model, settings_);
        running_ = &entry;
      }
      start = Model();
      driver.run(*solver_, is_first && is_warm, stage.budget, &stage == &plan.back());
      log.stages.push_back(
          {std::string(entry.name), log.epochs - epochs_before, risk_.work() - work_before});
      if (stage.bytes > 0) solver_.reset();
      if (!driver.best().has_given_up()) break;
    }
    return driver.finish();
  }

 private:
  // An interior point has no digits past the rounding. For a model that would do, it is worth a
  // short wait, and no other solver is worth any.
  static bool is_worth(const Stage& stage, const Driver& driver) {
    constexpr double long_wait = 1e10;  // of work, if the stage takes all that it may
    const Bound& proof = driver.best().proof;
    if (stage.solver != "interior-point") return !driver.would_do();
    return !proof.is_rounding &&
           (!driver.would_do() || (stage.budget < long_wait && !proof.is_at_floor));
  }

  const SolverEntry& able_solver(std::string_view name, const Problem& problem) const {
    const SolverEntry& entry = solver_named(name);
    if (const char* objection = entry.objection(problem))
      refuse("solver '", entry.name, "' needs ", objection, "; solver 'auto' takes this problem");
    require(risk_.X.lines() || (entry.needs & (needs::rows | needs::columns)) == 0, "solver '",
            entry.name, "' reads single rows or columns, so it needs X in this process's memory; ",
            "solver 'auto' takes this problem, as do the batch solvers, such as 'fista'");
    return entry;
  }

  // Whether a true Newton step costs little, or no more than the fit has so far.
  bool can_afford_newton(const Penalty& penalty, double epochs) const {
    return risk_.loss.traits.smooth &&
           (risk_.X.shape().entries < small_entries ||
            HessianChooser(risk_, penalty.terms.l2, 0).passes() < epochs + 3);
  }

  // A named solver that needs the other orientation of a sparse X gets a converted copy.
  const Risk& oriented_for(unsigned needed) {
    if (!lacks_orientation(needed, risk_.X.shape())) return risk_;
    if (!transposed_) {
      transposed_.emplace(reoriented(risk_.context, *risk_.X.lines(), all_indices(risk_.n()),
                                     all_indices(risk_.p())));
      transposed_risk_.emplace(risk_.on(*transposed_));
    }
    return *transposed_risk_;
  }

  const Risk& risk_;
  const SolverEntry& named_;
  SolverSettings settings_;
  MemoryGate* gate_;
  std::optional<Local> transposed_;
  std::optional<Risk> transposed_risk_;
  const SolverEntry* running_ = nullptr;
  std::unique_ptr<Solver> solver_;
};

}  // namespace fenchel::detail
