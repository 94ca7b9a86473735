// When the driver pays for a gap, and when it gives up.
#pragma once

#include <algorithm>
#include <optional>

#include "fenchel/solvers/common/stall.hpp"

namespace fenchel::detail {

// A check can cost as much as an epoch, so it waits until it is likely to succeed, or until enough
// work has been done to make it cheap in comparison.
class CheckSchedule {
 public:
  // `work` is a running count, in the units of `cost`. Without `counts_work` it goes by epochs
  // alone.
  CheckSchedule(std::optional<double> interval, bool is_tiny, double work, bool counts_work)
      : interval_(interval),
        is_tiny_(is_tiny),
        overdue_at_(counts_work ? work + longest_silence : infinity) {}

  // `forecast` is the solver's guess at the gap over the gap that is wanted, if it has one.
  bool is_due(double epochs, double work, std::optional<double> forecast) const {
    const double waited = epochs - checked_at_;
    // However rare the checks are to be, a fit that has converged has to find that out.
    if (interval_) return waited >= std::min(*interval_, std::max(longest_interval, checked_at_));
    if (work > overdue_at_) return true;
    if (is_tiny_ && cost_ <= 2 && waited >= epochs / 20) return true;
    if (!forecast) return waited >= std::max(2 * cost_, epochs / 10);
    return *forecast * optimism_ <= 1 || waited >= std::max(12 * cost_, epochs / 2);
  }

  // What one solver's forecasts were worth says nothing of the next one's.
  void change_solver() { optimism_ = 1; }

  // `proved` is the gap that a check found over the one that is wanted, and `cost` its passes.
  void record(double epochs, std::optional<double> forecast, double proved, double cost,
              double work_before, double work) {
    if (overdue_at_ < infinity)
      overdue_at_ = work + std::max(longest_silence, 20 * (work - work_before));
    checked_at_ = epochs;
    cost_ = std::max(cost, 1.0);
    if (forecast && *forecast * optimism_ <= 1) {
      // A gap that is wide of the mark comes from a dual point that failed, and says nothing of the
      // forecast.
      optimism_ =
          (proved < 1e4 ? std::clamp(proved, 1.0, 100.0) : 1.0) / std::max(*forecast, 1e-300);
    }
  }

 private:
  // Steps that factor a large matrix take long and count as few epochs, and a user is watching.
  static constexpr double longest_silence = 3e9;
  static constexpr double longest_interval = 1e4;  // in epochs, until the fit has run longer

  std::optional<double> interval_;
  bool is_tiny_;
  double overdue_at_;
  double checked_at_ = 0;
  double cost_ = 1;
  double optimism_ = 1;  // how far the last failed forecast fell short
};

// Whether the second half of a long fit has failed to take a tenth off the best gap of the first.
class StallWatch {
 public:
  explicit StallWatch(double first_epoch) : first_epoch_(first_epoch) {}

  bool has_stalled(double all_epochs, double gap) {
    const double epochs = all_epochs - first_epoch_;
    best_ = std::min(best_, gap);
    if (epochs < milestone_) return false;
    milestone_ = 2 * epochs;
    return plateau_.idle_after(best_) > 0;
  }

 private:
  double first_epoch_;
  double milestone_ = 1000;
  double best_ = infinity;
  Plateau plateau_{0.9};
};

// The allowance for rounding is cautious, so a fit whose gap is under it may still be gaining
// digits. It goes on for as long as the gap, or the error that its steps show, keeps halving.
class RoundingWatch {
 public:
  bool has_stalled(double epochs, double gap, double error) {
    if (std::min(gap_.idle_after(gap), error_.idle_after(error)) == 0)
      deadline_ = epochs + std::max(5.0, epochs / 4);
    return epochs >= deadline_;
  }

 private:
  Plateau gap_;
  Plateau error_;
  double deadline_ = 0;
};

}  // namespace fenchel::detail
