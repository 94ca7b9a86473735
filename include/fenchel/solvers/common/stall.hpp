// How the solvers and the driver tell that progress has stopped.
#pragma once

#include "fenchel/core/types.hpp"

namespace fenchel::detail {

// Watches a quantity that should keep falling, such as a gap.
class Plateau {
 public:
  // Progress is a fall to this share of the value at the last progress.
  explicit Plateau(double share = 0.5) : share_(share) {}

  // Returns how many values in a row, with this one, have shown no progress.
  int idle_after(double value) {
    if (!(value < share_ * mark_)) return ++idle_;
    mark_ = value;
    return idle_ = 0;
  }

 private:
  double share_;
  double mark_ = infinity;
  int idle_ = 0;
};

// Tells a Newton-like solver when its steps are made of rounding.
class StepWatch {
 public:
  // `decrement` is the decrease that the last step predicted. A long run earns more patience.
  bool goes_on(double decrement, double excess) {
    const bool is_idle = plateau_.idle_after(decrement) > 0 && !(decrement > rounding * excess);
    idle_steps_ = is_idle ? idle_steps_ + 1 : 0;
    return idle_steps_ < least_patience + ++steps_ / 8;
  }

 private:
  static constexpr double rounding = 1e-13;  // a smaller share of the objective may be noise
  static constexpr int least_patience = 6;   // L-BFGS can take a few steps to find a new direction

  Plateau plateau_;
  int idle_steps_ = 0;
  int steps_ = 0;
};

}  // namespace fenchel::detail
