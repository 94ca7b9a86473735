// The one loop around every solver: it certifies, keeps the best model, reports and stops.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include "fenchel/fit/check_schedule.hpp"
#include "fenchel/fit/exact_zeros.hpp"
#include "fenchel/fit/log.hpp"
#include "fenchel/fit/stopping_rule.hpp"

namespace fenchel::detail {

// On so few entries a Newton step takes milliseconds, whatever else the fit has cost.
inline constexpr Index small_entries = 1'000'000;

class Driver {
 public:
  // Looks for a better dual point near a model, and leaves what it proves with the certifier.
  using Tighten = std::function<void(const Model&, double excess)>;

  // If the problem stands in for the caller's, `reported` certifies the caller's for the log.
  Driver(Certifier& proofs, Demand demand, Log& log, Tighten tighten = {},
         Certifier* reported = nullptr)
      : risk_(proofs.problem.risk),
        proofs_(proofs),
        reported_(reported),
        log_(log),
        options_(log.options),
        rule_(proofs, options_.tol, demand),
        tighten_(std::move(tighten)),
        schedule_(options_.check_every, is_tiny(), risk_.work(),
                  risk_.X.shape().has_known_costs()) {}

  // The relative gap that the next solver should aim at.
  double aim() const { return aim_; }

  // Steps until the fit ends or the solver has spent `budget`, in the units of `cost`. A warm start
  // is checked before any step, since it may be good enough.
  void run(Solver& solver, bool is_warm, double budget = infinity, bool is_last = true) {
    stall_ = StallWatch(log_.epochs);
    rounding_ = {};
    schedule_.change_solver();
    is_last_ = is_last;
    solver.aim_at(aim_);
    const double start = risk_.work();
    std::optional<Status> status = look(solver, is_warm, at_limit());
    while (!status) {
      risk_.context.poll();
      const double before = risk_.passes();
      const bool moved = solver.advance();
      log_.epochs += std::max(risk_.passes() - before, 1.0);
      // A solver that has the gap, and lacks only some digits, is nearer the end than the next one.
      const double allowed = best_.proof.relative_gap <= options_.tol ? overtime * budget : budget;
      status = look(solver, false,
                    moved && risk_.work() - start <= allowed ? at_limit() : Status::stalled);
    }
    best_.status = *status == Status::stalled ? at_limit().value_or(*status) : *status;
  }

  const Outcome& best() const { return best_; }
  // Whether the best model counts as converged if no solver goes on.
  bool would_do() const {
    return has_settled_ && rule_.of_gap(best_.model, best_.proof, Phase::stopped) <= 1;
  }

  Outcome finish() {
    if (best_.has_given_up()) {
      best_.status = would_do()                ? Status::converged
                     : best_.proof.is_rounding ? Status::rounding
                                               : Status::stalled;
    }
    return std::move(best_);
  }

 private:
  // Whether a check costs no more than the overhead of a step. It sweeps the scores many times.
  bool is_tiny() const {
    constexpr Index few_entries = 100'000;
    constexpr Index few_scores = 5000;
    return risk_.X.shape().entries * risk_.k() < few_entries && risk_.n() * risk_.k() < few_scores;
  }

  std::optional<Status> at_limit() const {
    if (log_.epochs >= options_.max_epochs.value_or(infinity)) return Status::max_epochs;
    return std::nullopt;
  }

  // How many times too large the solver's gap or its next step is, as far as it can tell.
  struct Guess {
    std::optional<double> shortfall;
    bool has_settled = false;
  };

  bool is_far() const { return rule_.wants_digits() && best_.proof.relative_gap > far_gap; }

  Guess guess_of(Solver& solver) {
    const auto forecast = log_.epochs > 0 ? solver.forecast() : std::nullopt;
    if (!forecast) return {};
    // Whatever else it finds, a check proves that the gap is no more than the excess.
    const double gap =
        forecast->excess > 0 ? std::min(forecast->gap, forecast->excess) : forecast->gap;
    const double scale = rule_.scale_at(forecast->excess, solver);
    const double by_gap = gap / (options_.tol * scale);
    if (!rule_.watches_steps() || !solver.evidence().evaluation) {
      if (gap > far_gap * scale && is_far() && solver.has_model_at_hand())
        earlier_ = solver.model();
      return {gap / (aim_ * scale)};
    }
    if (std::min(by_gap, forecast->error / (options_.tol * scale)) > 1 || scale > forecast->excess)
      return {by_gap};
    const double by_steps = rule_.of_model(solver.model(), solver, {}, Phase::running);
    if (by_steps > 1) return {std::max(by_gap, by_steps)};
    // On huge columns a forecast stays wide of the mark, where a thorough check succeeds.
    return {by_gap > wide_of_the_mark ? 1 : by_gap, true};
  }

  // Checks the model if that is due or free. `ending` is why the solver stops unless it has
  // converged.
  std::optional<Status> look(Solver& solver, bool forced, std::optional<Status> ending) {
    const Guess guess = guess_of(solver);
    const bool due =
        forced || ending ||
        (log_.epochs > 0 && schedule_.is_due(log_.epochs, risk_.work(), guess.shortfall));
    if (!due && (!solver.evidence().evaluation || options_.check_every)) return std::nullopt;

    const Model& model = solver.model();
    Certificate proof = check(solver, due, guess.shortfall, ending);
    if (proof.relative_gap > far_gap && is_far() &&
        !(solver.forecast() && solver.has_model_at_hand()))
      earlier_ = model;
    double shortfall = judge(model, solver, proof, guess.has_settled);
    if ((proof.is_fresh || due) && shortfall > 1) {
      const bool has_stalled =
          stall_.has_stalled(log_.epochs, std::max(proof.computed, 1e-300)) ||
          (proof.is_rounding && rounding_.has_stalled(log_.epochs, proof.computed, shortfall));
      if (has_stalled && !ending) ending = Status::stalled;
      if (proof.relative_gap <= options_.tol) lower_aim(solver, proof, shortfall);
    }
    if (ending == Status::stalled && shortfall > 1) consider_stopping(model, solver, proof);
    const std::optional<Model> sparser = with_exact_zeros(solver, proof);
    if (sparser && shortfall > 1) shortfall = judge(*sparser, solver, proof, false);
    if (sparser && ending == Status::stalled && shortfall > 1)
      consider_stopping(*sparser, solver, proof);

    const bool is_bettered = solver.descends() && shortfall > 1 && !ending && !options_.callback;
    const bool stopped = keep_and_report(sparser ? *sparser : model, std::move(proof), is_bettered);
    if (shortfall <= 1) return Status::converged;
    return stopped ? Status::callback : ending;
  }

  Certificate check(const Solver& solver, bool due, std::optional<double> guess,
                    std::optional<Status> ending) {
    const double passes_before = risk_.passes();
    const double work_before = risk_.work();
    const bool has_stopped_falling = std::abs(last_fall_) < options_.tol * last_excess_;
    // Equalities on coupled outputs take hundreds of passes, which the next solver would use
    // better.
    const bool can_wait = risk_.loss.traits.couples_outputs && !is_last_ && !at_limit() && guess;
    const bool is_promising = guess.value_or(infinity) <= 1 ||
                              (!can_wait && (ending == Status::stalled || has_stopped_falling));
    const double enough = rule_.watches_steps() ? options_.tol : aim_;
    // Far from the optimum, a dual point that has to meet many equalities takes long to fail.
    const bool is_hopeless = !risk_.loss.traits.smooth && !proofs_.free().features.empty() &&
                             !options_.check_every && guess.value_or(0) * enough > hopeless_gap &&
                             !(ending && (is_last_ || at_limit())) && !has_stopped_falling;
    const Effort effort = !due || is_hopeless ? Effort::quick
                          : is_promising      ? Effort::thorough
                                              : Effort::normal;
    Certificate proof = proofs_.check(solver.model(), solver.evidence(), effort, enough);
    last_fall_ = std::exchange(last_excess_, proof.excess) - proof.excess;
    if (!proof.is_fresh && !due) return proof;
    schedule_.record(log_.epochs, guess, proof.relative_gap / enough,
                     risk_.passes() - passes_before, work_before, risk_.work());
    if (!is_worth_tightening(solver, proof, ending.has_value())) return proof;
    tighten_(solver.model(), proof.excess);
    return proofs_.improved(proof);
  }

  double judge(const Model& model, Solver& solver, const Certificate& proof,
               bool has_settled) const {
    const double shortfall = rule_.of_gap(model, proof, Phase::running);
    if (has_settled ||
        (shortfall > 1 && !proof.is_rounding && !(proof.relative_gap <= options_.tol)))
      return shortfall;
    double by_model = rule_.of_model(model, solver, proof, Phase::running);
    if (by_model > 1)
      by_model = std::min(by_model, rule_.of_crowded_breakpoint(model, proof, earlier_));
    return std::max(shortfall, by_model);
  }

  void consider_stopping(const Model& model, Solver& solver, Certificate proof) {
    if (proof.parts.empty() || has_settled_) return;
    const bool has_step = solver.newton_step() != nullptr;
    // A penalty that is all of a tiny objective decides the model, and only a Hessian can see that.
    const bool is_unproven = proof.computed > 0.1 * proof.excess;
    if (!has_step && is_unproven &&
        proofs_.problem.penalty.value(model.coef()) > 0.1 * proof.excess)
      return;
    // A dual point can have fewer digits than the model, and the solver knows when it does.
    if (const auto forecast = solver.forecast();
        forecast && proof.parts.size() == 1 && proof.relative_gap <= options_.tol)
      proof.parts[0].computed =
          std::min(proof.computed, std::max(forecast->gap, 0.01 * proof.computed));
    has_settled_ = rule_.of_model(model, solver, proof, Phase::stopped) <= 1 ||
                   (!has_step && rule_.of_travel(model, proof, earlier_) <= 1);
  }

  // Replaces the proof too, if it returns a model. Solvers that evaluate theirs land on the zeros.
  std::optional<Model> with_exact_zeros(const Solver& solver, Certificate& proof) {
    const bool may_lack_zeros =
        !risk_.loss.traits.smooth || (rule_.wants_digits() && !solver.evidence().evaluation);
    if (!may_lack_zeros || !(proof.relative_gap <= options_.tol) || log_.epochs == 0)
      return std::nullopt;
    auto sparser = ExactZeros(proofs_, solver.model(), proof).find(options_.tol);
    if (!sparser) return std::nullopt;
    Certificate own = proofs_.recheck(*sparser, proof);
    if (!(own.relative_gap <= options_.tol)) return std::nullopt;
    // Zeros must not cost the fit its place to an earlier model that lacks them.
    const auto zeros = [](const Model& m) { return (m.all() == 0).count(); };
    if (is_worse(own) && zeros(best_.model) < zeros(*sparser)) {
      if (own.excess > (1 + tie) * best_.proof.excess) return std::nullopt;
      best_.model = Model();
    }
    proof = std::move(own);
    return sparser;
  }

  void lower_aim(Solver& solver, const Certificate& proof, double shortfall) {
    constexpr double least = 1e-15;
    const double now = std::min(proof.computed / proof.excess, options_.tol);
    const double needed = std::max({now / (2 * shortfall), 1e-3 * aim_, least});
    if (needed < aim_) solver.aim_at(aim_ = needed);
  }

  // A first-order solver's own dual point lags: its objective settles long before its gap does.
  bool is_worth_tightening(const Solver& solver, const Certificate& proof, bool ending) {
    if (!tighten_ || !std::isfinite(proof.excess) || proof.is_rounding ||
        (!is_last_ && !at_limit()) || rule_.of_gap(solver.model(), proof, Phase::running) <= 1)
      return false;
    const double progress = std::abs(last_fall_);
    if (ending)
      return progress < 1e-2 * proof.gap || log_.epochs == 0 ||
             risk_.X.shape().entries < small_entries;
    const double wanted = options_.tol * rule_.scale_at(proof.excess, solver);
    if (progress > wanted || proof.gap < 100 * wanted || log_.epochs < tighten_after_) return false;
    tighten_after_ = 1.5 * log_.epochs;
    return true;
  }

  // Of two models that rounding cannot tell apart, the later has more digits.
  bool is_worse(const Bound& proof) const {
    const Bound& best = best_.proof;
    return !best_.model.empty() && best.excess < infinity &&
           !(proof.excess <= best.excess + std::min(proof.allowance, best.allowance));
  }

  // A model that is sure to be bettered is not copied. Returns whether the callback asks to stop.
  bool keep_and_report(const Model& model, Certificate proof, bool is_bettered) {
    const bool keeps_earlier = is_worse(proof);
    if (keeps_earlier) {
      best_.proof = proofs_.improved(best_.proof);
    } else {
      best_.proof = std::move(proof);
      best_.model = is_bettered ? Model() : model;
    }
    const Model& kept = keeps_earlier ? best_.model : model;
    return log_.report(kept, reported_ ? reported_->check(kept, {}, Effort::quick) : best_.proof);
  }

  // Of its budget, for a solver that has the gap and lacks only digits.
  static constexpr double overtime = 3;
  static constexpr double wide_of_the_mark = 1e3;  // a forecast so far off is no guide
  static constexpr double hopeless_gap = 0.01;  // relative: no dual point meets its equalities yet
  // Objectives within this share of each other count as equal, if that gains exact zeros.
  static constexpr double tie = 1e-12;
  // A relative gap from which the way to the optimum is long enough to measure.
  static constexpr double far_gap = 1e-4;

  const Risk& risk_;
  Certifier& proofs_;
  Certifier* reported_;
  Log& log_;
  const Options& options_;
  StoppingRule rule_;
  Tighten tighten_;
  CheckSchedule schedule_;
  StallWatch stall_{0};
  RoundingWatch rounding_;
  double aim_ = rule_.first_aim();
  bool is_last_ = true;
  double tighten_after_ = 20;
  double last_excess_ = infinity;
  double last_fall_ = infinity;  // of the objective, between the last two checks
  Outcome best_;
  Model earlier_;             // the last that was so far
  bool has_settled_ = false;  // by the steps of a solver that has stopped
};

}  // namespace fenchel::detail
