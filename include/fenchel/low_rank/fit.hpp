// One fit of a low-rank model: its start, its sweeps, when to stop, and what it can prove.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "fenchel/low_rank/alternation.hpp"
#include "fenchel/low_rank/nuclear_gap.hpp"
#include "fenchel/low_rank/relaxation.hpp"

namespace fenchel::low_rank {

class Fit {
 public:
  Fit(const Context& context, const Observed& A, const Objective& objective,
      const LowRankOptions& options)
      : context_(context),
        A_(A),
        objective_(objective),
        options_(options),
        state_(context, A, objective),
        null_value_(state_.measure()) {}

  LowRankResult run() {
    const bool is_smooth = objective_.loss->traits.smooth;
    if (options_.init_x.size() > 0) {
      state_.factors = {with_padding(options_.init_x), with_padding(options_.init_y.transpose())};
    }
    if (options_.init_row_effects.size() > 0)
      state_.biases.effects = {options_.init_row_effects, options_.init_column_effects};
    if (options_.init_x.size() + options_.init_row_effects.size() > 0) state_.measure();
    const bool is_warm = !state_.has_vanished(entry_size()).all();
    record();
    if (!is_smooth) state_.set_width(entry_size());
    // Without a dual point to revive them, the components that a start lacks begin at random.
    if (!is_warm || !is_smooth || !has_gap()) state_.scatter(entry_size(), options_.random_state);
    if (!is_warm) warm_up();
    LowRankResult result;
    result.converged = is_smooth ? descend() : descend_with_multipliers();
    result.gap = prove(result.converged);
    result.x = best_.rows.leftCols(objective_.rank);
    result.y = best_.columns.leftCols(objective_.rank).transpose();
    result.mean = best_biases_.mean;
    result.row_effects = best_biases_.effects.rows;
    result.column_effects = best_biases_.effects.columns;
    result.objective = history_.back();
    result.history = std::move(history_);
    return result;
  }

 private:
  bool can_go_on() const { return !stopped_ && std::ssize(history_) <= options_.max_iters; }
  // Where the matrix can be fitted exactly, a share of the objective itself would never be reached.
  double slack(double share) const { return share * std::max(best_value_, 1e-6 * null_value_); }

  double entry_size() const {
    const double mean = null_value_ / double(A_.count());
    return objective_.loss->traits.quadratic ? std::sqrt(2 * mean) : mean;
  }

  // The model is the best point so far: a sweep on an easier problem may leave a worse one.
  double record() {
    const double value = state_.value();
    if (value <= best_value_) {
      best_value_ = value;
      best_ = state_.factors;
      best_biases_ = state_.biases;
    }
    dual_.reset();
    history_.push_back(objective_.scale * best_value_);
    stopped_ = history_.size() > 1 && options_.callback && options_.callback(history_.back());
    return value;
  }

  // From a random X, under ridges near the spectral norm of noise of the size of the entries. They
  // keep thin lines from fitting a factor that is still random, as an l1 term would by vanishing.
  void warm_up() {
    const double slope = objective_.loss->traits.quadratic ? entry_size() : 0.5;
    const auto per_line = [&](Order side) { return double(A_.count()) / double(A_.lines(side)); };
    double ridge = slope * (std::sqrt(per_line(Order::rows)) + std::sqrt(per_line(Order::columns)));
    for (int round = 0; round < 5 && can_go_on(); ++round, ridge /= 3) {
      if (round >= 2 && ridge < 2 * objective_.nuclear_weight()) return;
      const Term term{0, std::max(ridge, objective_.nuclear_weight()), objective_.terms.rows.lower,
                      infinity};
      state_.sweep({term, term}, 1);
      record();
    }
  }

  // Sweeps until about the share `tol` of the objective is left to gain. False if it is cut short.
  bool settle(double tol, Index most_sweeps) {
    for (double value = state_.value(); can_go_on() && most_sweeps-- > 0;) {
      // A slow mode may hide behind a faster one, hence the margin. The last sweep is a plain one,
      // which leaves X the best for its Y.
      const bool is_last = relaxation_.remaining() <= slack(tol / 30);
      state_.sweep(objective_.terms, is_last ? 1 : relaxation_.relaxation(), is_last);
      const double before = std::exchange(value, record());
      if (is_last && before - value <= slack(std::max(tol, 1e-14))) return true;
      relaxation_.record(before - value);
    }
    return false;
  }

  // The gap is of the first order in the factors' error, and the objective of the second. So where
  // the rank suffices, the fit goes on for the gap's sake.
  bool descend() {
    if (!settle(options_.tol, options_.max_iters)) return false;
    double tol = options_.tol;
    bool has_settled = true;
    for (Index revivals = 0; has_gap() && can_go_on();) {
      const double shortfall = dual().estimated_gap() / slack(options_.tol / 2);
      if (!(shortfall > 1)) break;
      if (revivals < objective_.rank && revive()) {
        ++revivals;
      } else if (dual().needs_more_rank() || (has_settled && tol < 1e-15)) {
        break;
      } else if (has_settled) {
        tol *= std::clamp(0.25 / (shortfall * shortfall), 1e-4, 0.1);
      }
      has_settled = settle(tol, 8 + std::ssize(history_) / 4);
    }
    return true;
  }

  // A component that has all but vanished would take many sweeps to grow back, and meanwhile the
  // objective looks settled. This restarts it where the dual point says that it is wanted.
  bool revive() {
    const Order side = dual().side;
    const double wanted = dual().wanted_strength();
    const Index last = objective_.rank - 1;
    Factors& factors = state_.factors;
    if (!(strengths(factors)[last] < wanted / 10)) return false;
    const double weight_ratio = objective_.terms[other(side)].l2 / objective_.terms[side].l2;
    factors[side].col(last) = std::sqrt(wanted * std::sqrt(weight_ratio)) * dual().pull_direction();
    factors[other(side)].col(last).setZero();
    state_.update(other(side), objective_.terms[other(side)], 1, true);
    relaxation_ = {};
    return true;
  }

  // Narrows the rounding of the breakpoint as the objective stops falling. Narrowed any faster, it
  // would freeze the factors short of a minimum.
  bool descend_with_multipliers() {
    Eigen::Array<double, 10, 1> recent = Eigen::Array<double, 10, 1>::Constant(infinity);
    double value = state_.value();
    for (Index sweep = 0; can_go_on(); ++sweep) {
      state_.sweep(objective_.terms, 1);
      const double error = state_.update_multipliers();
      const double before = std::exchange(value, record());
      if (before - value < 1e-3 * value)
        state_.set_width((value > before ? 0.93 : 0.98) * state_.width());
      recent[sweep % recent.size()] = value;
      if (!(recent.maxCoeff() - recent.minCoeff() <= slack(options_.tol))) continue;
      if (error <= slack(options_.tol)) return true;
      state_.set_width(state_.width() / 2);  // the factors rest while a multiplier creeps
    }
    return false;
  }

  bool has_gap() const { return objective_.nuclear_weight() > 0 && options_.certify != false; }

  const DualPoint& dual() {
    if (!dual_) {
      dual_.emplace(context_, A_, objective_, best_, best_biases_, state_.multipliers(),
                    options_.random_state);
    }
    return *dual_;
  }

  // The tight proof runs if it is cheap beside the sweeps, or if a finished fit has a small gap to
  // show.
  std::optional<NuclearGap> prove(bool has_converged) {
    if (!has_gap()) return std::nullopt;
    const auto side = double(A_.lines(dual().side));
    const double swept = double(A_.count() * (20 + 3 * objective_.rank)) * double(history_.size());
    const bool fits = side <= 2048 || side * side <= double(A_.count());
    const bool pays = dual().cost_of_proof() <= std::max(swept / 4, 1e7) ||
                      (has_converged && dual().estimated_gap() <= slack(1e-2));
    return dual().gap(options_.certify.value_or(fits && pays));
  }

  const Context& context_;
  const Observed& A_;
  const Objective& objective_;
  const LowRankOptions& options_;
  Alternation state_;
  double null_value_;
  RelaxationEstimate relaxation_;
  Factors best_;
  Biases best_biases_;
  double best_value_ = infinity;
  std::optional<DualPoint> dual_;  // at the best point
  std::vector<double> history_;
  bool stopped_ = false;
};

}  // namespace fenchel::low_rank
