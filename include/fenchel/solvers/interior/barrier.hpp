// A convex function of some arguments, held as the interior of a set.
#pragma once

#include <memory>
#include <utility>

#include "fenchel/solvers/interior/interior_set.hpp"

namespace fenchel::detail {

// The set holds the slope of a breakpoint or a norm, and its normal is the argument. For a
// constraint it is the other way round. The set keeps its own copy of the argument, which each step
// brings nearer.
class Barrier {
 public:
  // Each pair counts as `share` of one.
  Barrier(std::unique_ptr<Set> set, bool is_constraint, double pairs, double share = 1)
      : pairs(pairs), set_(std::move(set)), is_constraint_(is_constraint), share_(share) {}

  const Array& slope() const { return is_constraint_ ? set_->normal : set_->point; }
  Array slope_after(double length) const { return slope() + length * slope_step_; }
  const DiagonalPlusRankOne& curvature() const { return curvature_; }

  void linearise(const Array& argument) {
    curvature_ = is_constraint_ ? set_->stiffness() : set_->stiffness().inverse();
    lag_ = argument - (is_constraint_ ? set_->point : set_->normal);
  }

  // The slope after Newton's step, if the argument stays as it is.
  Array next_slope(double target, bool corrected) {
    const Array drift = set_->drift(target / share_, corrected);
    const bool is_in_slope = set_->drifts_in_point() != is_constraint_;
    drift_ = is_in_slope ? Array(curvature_.times(lag_) + drift) : curvature_.times(lag_ - drift);
    return slope() + drift_;
  }

  void set_direction(const Array& step) {
    const Array own_step = step + lag_;
    slope_step_ = curvature_.times(step) + drift_;
    is_constraint_ ? set_->set_direction(own_step, slope_step_)
                   : set_->set_direction(slope_step_, own_step);
  }

  double inverse_step_bound() const { return set_->inverse_step_bound(); }
  double complementarity(double length) const { return share_ * set_->complementarity(length); }
  void move(double length) { set_->move(length); }

  double pairs;

 private:
  std::unique_ptr<Set> set_;
  bool is_constraint_;
  double share_;
  DiagonalPlusRankOne curvature_;
  Array lag_;
  Array drift_;
  Array slope_step_;
};

}  // namespace fenchel::detail
