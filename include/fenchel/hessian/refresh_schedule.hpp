// When a Newton-like solver should pay for a new curvature matrix.
#pragma once

#include <cmath>
#include <cstdint>
#include <deque>

#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

enum class Refresh : std::uint8_t {
  none,
  diagonal,
  full,
  better,  // the matrix is current and still progress is slow: it needs more rows or more digits
};

class RefreshSchedule {
 public:
  RefreshSchedule(const Risk& risk, bool starts_full) : risk_(risk), starts_full_(starts_full) {}

  // `h` is the samples' curvature now, and `cost` that of a full matrix, in passes over X.
  Refresh next(const Matrix& h, double cost) {
    const Refresh refresh = decide(h, cost);
    if (refresh == Refresh::none) return refresh;
    built_from_ = h;
    is_full_ = refresh != Refresh::diagonal;
    if (is_full_) decrements_.clear();
    return refresh;
  }

  // For a new penalty. `is_stale` says that the matrix no longer suits it.
  void restart(bool is_stale) {
    decrements_.clear();
    if (!is_stale) return;
    starts_full_ = is_full_;
    built_from_ = Matrix();
  }

  void demand_full() {
    starts_full_ = true;
    built_from_ = Matrix();
  }

  // The decrease that each step's model predicted.
  void record(double decrement) { decrements_.push_back(decrement); }

 private:
  // Decrements that fall more slowly, per step, show correlations that a diagonal misses, or that
  // even a current matrix does.
  static constexpr double slow_rate = 0.3;
  static constexpr double poor_matrix_rate = 0.35;
  static constexpr double diagonal_drift = 0.3;  // L-BFGS makes up for less
  // A stale matrix loses about four passes for each unit of drift times steps.
  static constexpr double drift_per_pass = 0.25;
  static constexpr double breakpoint_passes = 10;  // what a step on a stale matrix loses there

  Refresh decide(const Matrix& h, double cost) const {
    const auto steps = double(decrements_.size());
    if (built_from_.size() == 0) return starts_full_ ? Refresh::full : Refresh::diagonal;
    const double drift = risk_.loss.traits.quadratic ? 0 : drift_to(h);
    if (!is_full_) {
      if (steps >= cost || (steps >= 3 && 4 * steps >= cost && rate() > slow_rate))
        return Refresh::full;
      return drift > diagonal_drift ? Refresh::diagonal : Refresh::none;
    }
    // Near a breakpoint a few samples hold all the curvature of a direction, so any change of it
    // counts.
    if (risk_.loss.traits.slope_bound < infinity && cost < breakpoint_passes) return Refresh::full;
    if (drift * (steps + 1) > drift_per_pass * cost) return Refresh::full;
    return steps >= 5 + cost && rate() > poor_matrix_rate ? Refresh::better : Refresh::none;
  }

  // Of the decrements, per step, lately.
  double rate() const {
    const std::size_t span = std::max<std::size_t>(2, decrements_.size() / 3);
    return std::pow(decrements_.back() / decrements_[decrements_.size() - 1 - span],
                    1 / double(span));
  }

  // The share of the curvature that has moved since the last matrix.
  double drift_to(const Matrix& h) const {
    const auto sum = [&](auto term) {
      return risk_.mean([&](Range rows, ConstView, View block) {
        flat(block) = term(flat(rows_of(h, rows)), flat(rows_of(built_from_, rows)));
      });
    };
    // Without a bound on it, a few rows can hold nearly all of it, and hide that the rest has
    // moved.
    if (risk_.loss.traits.curvature_bound == infinity) {
      return sum([](auto now, auto then) {
               return (now - then).abs() / (now.max(then) + 1e-300);
             }) /
             double(risk_.k());
    }
    return sum([](auto now, auto then) { return (now - then).abs(); }) /
           (sum([](auto now, auto then) { return now.max(then); }) + 1e-300);
  }

  const Risk& risk_;
  bool starts_full_;
  Matrix built_from_;
  bool is_full_ = false;
  std::deque<double> decrements_;
};

}  // namespace fenchel::detail
