// One fit from its start to its result, with the outputs together or apart.
#pragma once

#include <optional>
#include <utility>

#include "fenchel/fit/diagnosis.hpp"
#include "fenchel/fit/each_output.hpp"
#include "fenchel/fit/least_norm.hpp"

namespace fenchel::detail {

class Fitter {
 public:
  Fitter(const Risk& risk, const Options& options, const Baseline& baseline, bool is_path,
         Clock::time_point started)
      : risk_(risk),
        options_(options),
        baseline_(baseline),
        started_(started),
        chain_(risk, options, is_path) {}

  Result fit(const Penalty& penalty, Model start, bool is_warm) {
    Certifier proofs({risk_, penalty}, baseline_);
    Log log{options_, started_};
    Outcome outcome = run(proofs, log, std::move(start), is_warm);
    if (log.epochs > 0) shorten(proofs, outcome);
    // The loss ignores a common shift, and other libraries report the intercepts that sum to zero.
    if (risk_.loss.traits.couples_outputs && log.epochs > 0)
      outcome.model.intercept().array() -= outcome.model.intercept().mean();
    if (risk_.loss.traits.couples_rows()) outcome.model.intercept().setZero();

    Result result;
    static_cast<Progress&>(result) = log.history.back();
    result.objective = outcome.proof.objective;
    result.gap = outcome.proof.gap;
    result.relative_gap = outcome.proof.relative_gap;
    log.history.back() = result;
    result.history = std::move(log.history);
    result.status = outcome.status;
    result.solver = log.stages.back().solver;
    result.stages = std::move(log.stages);
    result.is_at_floor = outcome.proof.is_at_floor;
    const double loss =
        result.objective - baseline_.floor.sum() - penalty.value(read(outcome.model.coef()));
    result.explained = baseline_.excess.sum() > 0 ? 1 - loss / baseline_.excess.sum() : 0;
    result.classes = risk_.samples.classes();
    diagnose(proofs, outcome, result);
    result.model = std::move(outcome.model);
    return result;
  }

  // The solvers' part of `fit`. What they prove stays with the certifier.
  Outcome run(Certifier& proofs, Log& log, Model start, bool is_warm) {
    const Problem& problem = proofs.problem;
    if (!separating_ || free_ != proofs.free().features) {
      free_ = proofs.free().features;
      separating_.emplace(risk_, free_, problem.penalty.terms.lower, problem.penalty.terms.upper);
    }
    if (options_.max_epochs != 0) separating_->push(start);
    // A whole fit for each output is too long a step for a caller who asks for regular checks.
    const bool may_split = is_auto() && problem.has_separate_outputs() && !options_.check_every;
    if (may_split && is_faster_apart(problem, start))
      return fit_each_output(proofs, log, std::move(start), is_warm);
    Outcome together = chain_.run(proofs, log, std::move(start), is_warm, may_split);
    if (!may_split || !together.has_given_up()) return together;
    return fit_each_output(proofs, log, std::move(together.model), true);
  }

 private:
  bool is_auto() const { return options_.solver == "auto"; }

  bool is_faster_apart(const Problem& problem, const Model& start) const {
    const Shape& shape = risk_.X.shape();
    if (!splits_outputs(shape, risk_.k(), risk_.loss.traits, traits_of(problem.penalty)))
      return false;
    return !problem.penalty.is_smooth() ||
           !may_share_dual_newton(shape, risk_.k(), risk_.context.threads()) ||
           first_solver(traits_of(problem, baseline_.excess.sum(), start)) != "dual-newton";
  }

  static void shorten(Certifier& proofs, Outcome& outcome) {
    if (outcome.proof.parts.empty()) return;
    auto shortest = with_least_norm(proofs, outcome.model);
    if (!shortest) return;
    const Certificate& before = outcome.proof;
    Certificate proof = proofs.recheck(*shortest, before);
    // On columns of wildly different sizes, the shortest model may have fewer digits.
    const double slack = 1e-12 * before.scale;
    const bool holds = proof.excess <= before.excess + before.allowance + 1e-3 * slack &&
                       proof.allowance <= 10 * before.allowance + slack;
    if (!holds) return;
    outcome.model = std::move(*shortest);
    outcome.proof = std::move(proof);
  }

  void diagnose(const Certifier& proofs, const Outcome& outcome, Result& result) const {
    const Model& model = outcome.model;
    if (outcome.has_given_up() && outcome.proof.excess < infinity)
      result.collinear = collinear_features(proofs, model);
    const bool may_separate = risk_.loss.traits.has_asymptote && !free_.empty();
    if (may_separate) result.separated = separating_->features();
    if (may_separate && !is_wholly_separated(result) && result.converged())
      add_separating_combinations(proofs, model, result.separated);
    put_in_words(result, options_, may_separate);
  }

  const Risk& risk_;
  const Options& options_;
  const Baseline& baseline_;
  Clock::time_point started_;
  RobustChain chain_;
  Indices free_;
  std::optional<SeparatingColumns> separating_;
};

}  // namespace fenchel::detail
