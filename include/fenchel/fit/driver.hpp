// The one loop around every solver: it certifies, records, reports and stops.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <optional>

#include "fenchel/curvature/costs.hpp"
#include "fenchel/fit/check_schedule.hpp"
#include "fenchel/options.hpp"
#include "fenchel/solvers/solver.hpp"

namespace fenchel {

class Driver {
 public:
  // Looks for a better dual point near a model, and leaves what it proves with the certifier.
  using Tighten = std::function<void(const Model&, double excess, double epochs)>;

  Driver(const Risk& risk, Certifier& certifier, const Options& options, Clock::time_point start,
         Tighten tighten)
      : risk_(risk),
        certifier_(certifier),
        options_(options),
        start_(start),
        tighten_(std::move(tighten)),
        schedule_(options.check_every, risk.X.shape().entries * risk.k() < 100'000) {}

  // Returns whether the fit is over. A warm start is checked before any step, since it may be good
  // enough.
  bool run(Solver& solver, bool is_warm, const Leg& leg = {}) {
    stall_ = StallWatch(result_.epochs);
    schedule_.change_solver();
    hands_over_above_ = leg.hands_over_above;
    const double limit = work() + leg.budget;
    std::optional<Status> status = look(solver, is_warm, at_limit());
    while (!status) {
      if (work() > limit && can_hand_over()) return false;
      risk_.context.poll();
      const double before = passes();
      const bool moved = solver.advance();
      result_.epochs += std::max(passes() - before, 1.0);
      const bool is_spent = hands_over_above_ == infinity && work() > limit;
      status = look(solver, false, moved && !is_spent ? at_limit() : Status::stalled);
    }
    result_.status = *status;
    return status != Status::stalled || at_limit() || !can_hand_over();
  }

  Result result(const Solver& solver) {
    result_.model = solver.model();
    result_.is_at_floor = last_.is_at_floor;
    return std::move(result_);
  }

 private:
  bool can_hand_over() const {
    return hands_over_above_ < infinity && last_.relative_gap > hands_over_above_;
  }

  double work() const { return cost::so_far(risk_.context, risk_.X.shape(), risk_.k()); }
  double passes() const {
    return risk_.context.reads() / double(std::max<Index>(risk_.X.shape().entries, 1));
  }

  // Steps that factor a large matrix take long and count as few epochs, and a user is watching. The
  // members of a team count different work, and could not agree on this.
  bool is_overdue() const {
    return !options_.check_every && !risk_.X.remote() && work() > overdue_at_;
  }

  std::optional<Status> at_limit() const {
    if (result_.epochs >= options_.max_epochs.value_or(infinity)) return Status::max_epochs;
    return std::nullopt;
  }

  // Checks the model if that is due or free. `ending` is why the fit stops unless it has converged.
  std::optional<Status> look(const Solver& solver, bool forced, std::optional<Status> ending) {
    std::optional<double> forecast;
    if (const auto guess = solver.forecast()) {
      // Whatever else it finds, a check proves that the gap is no more than the excess.
      const double gap = guess->excess > 0 ? std::min(guess->gap, guess->excess) : guess->gap;
      forecast = gap / (options_.tol * certifier_.scale_at(guess->excess));
    }
    const bool due = forced || ending ||
                     (result_.epochs > 0 && schedule_.is_due(result_.epochs, forecast)) ||
                     is_overdue();
    const Evidence evidence = solver.evidence();
    if (!due && (!evidence.evaluation || options_.check_every)) return std::nullopt;

    const double before = passes();
    const double work_before = work();
    const double previous = last_.excess;
    const Effort effort = ending == Status::stalled ? Effort::thorough
                          : due                     ? Effort::normal
                                                    : Effort::quick;
    last_ = certifier_.check(solver.model(), evidence, effort);
    if (last_.is_fresh) {
      overdue_at_ = work() + std::max(longest_silence, 20 * (work() - work_before));
      schedule_.record(result_.epochs, forecast, last_.relative_gap / options_.tol,
                       passes() - before);
      if (!ending && stall_.has_stalled(result_.epochs, last_.gap)) ending = Status::stalled;
      if (!is_done() && is_worth_tightening(previous, ending.has_value())) {
        tighten_(solver.model(), last_.excess, result_.epochs);
        last_ = certifier_.improved(last_);
      }
    }
    if (options_.checkpoint) options_.checkpoint(solver.model(), result_.epochs);
    const bool stopped = report();
    if (last_.relative_gap <= options_.tol) return Status::converged;
    if (last_.is_rounding) return Status::rounding;
    return stopped ? Status::callback : ending;
  }

  bool is_done() const { return last_.relative_gap <= options_.tol || last_.is_rounding; }

  // A first-order solver's own dual point lags: its objective settles long before its gap does.
  bool is_worth_tightening(double previous_excess, bool ending) {
    if (!tighten_ || !std::isfinite(last_.excess) || (can_hand_over() && !at_limit())) return false;
    const double progress = std::abs(previous_excess - last_.excess);
    if (ending)
      return progress < 1e-2 * last_.gap || result_.epochs == 0 ||
             risk_.X.shape().entries < 1'000'000;
    const double wanted = options_.tol * certifier_.scale_at(last_.excess);
    if (progress > wanted || last_.gap < 100 * wanted || result_.epochs < tighten_after_)
      return false;
    tighten_after_ = 1.5 * result_.epochs;
    return true;
  }

  // Returns whether the callback asks to stop.
  bool report() {
    result_.time = std::chrono::duration<double>(Clock::now() - start_).count();
    result_.objective = last_.objective;
    result_.gap = last_.gap;
    result_.relative_gap = last_.relative_gap;
    result_.history.push_back(result_);
    return options_.callback && options_.callback(result_.history.back());
  }

  static constexpr double longest_silence = 3e9;  // of work

  const Risk& risk_;
  Certifier& certifier_;
  const Options& options_;
  Clock::time_point start_;
  Tighten tighten_;
  CheckSchedule schedule_;
  StallWatch stall_{0};
  double hands_over_above_ = infinity;
  double tighten_after_ = 20;
  double overdue_at_ = work() + longest_silence;
  Certificate last_;
  Result result_;
};

}  // namespace fenchel
