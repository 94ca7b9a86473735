// The exact proximal map of the fused lasso in linear time, by the dynamic programme of Johnson
// (2013), extended to unequal curvatures and an l1 term.
#pragma once

#include <algorithm>
#include <vector>

#include "fenchel/core/compensated.hpp"
#include "fenchel/core/types.hpp"

namespace fenchel {

// Minimises the sum of a[j] t[j]^2 / 2 - c[j] t[j] + l1 |t[j]| + weight |t[j] - t[j - 1]|.
//
// The derivative of the best cost of a prefix, as a function of its last value, is increasing and
// piecewise linear. Passing it on to the next value clips it to [-weight, weight], which removes
// knots at both ends and adds one at each.
class TotalVariation {
 public:
  TotalVariation(Index size, double weight, double l1)
      : weight_(weight), l1_(l1), knots_(2 * size + 2), lowest_(size), highest_(size) {}

  // `linear` is c on entry and t on return; `curvature(j)` is a[j], and positive.
  template <class Linear, class HessianChooser>
  void solve(Linear linear, HessianChooser curvature) {
    const Index size = std::ssize(lowest_);
    front_ = back_ = size + 1;
    jump_at_zero_ = 0;
    for (Index j = 0; j < size; ++j) {
      const double tails = l1_ + (j > 0 ? weight_ : 0);
      jump_at_zero_ += 2 * l1_;
      Piece left{curvature(j), -linear[j] - tails};
      Piece right{curvature(j), -linear[j] + tails};
      lowest_[j] = cross<1>(left, j + 1 < size ? -weight_ : 0);
      if (j + 1 == size) break;
      knots_[--front_] = {lowest_[j], {left.slope, left.offset + weight_}};
      highest_[j] = cross<-1>(right, weight_);
      knots_[back_++] = {highest_[j], {-right.slope, -right.offset + weight_}};
    }
    linear[size - 1] = lowest_[size - 1];
    for (Index j = size - 2; j >= 0; --j) {
      linear[j] = std::min(std::max<double>(linear[j + 1], lowest_[j]), highest_[j]);
    }
  }

 private:
  // Knots are added and later taken away again, so their sums need spare digits.
  struct Piece {
    Compensated slope;
    Compensated offset;
  };
  struct Knot {
    double at;
    Piece change;  // on passing from left to right
  };

  // Where the derivative reaches `level`, coming from the left (Way = 1) or the right (-1). Drops
  // the knots that it passes, and leaves the last piece in `piece`.
  template <int Way>
  double cross(Piece& piece, double level) {
    const double least_slope = piece.slope.value();
    double passed = -Way * infinity;
    double next = Way * infinity;
    while (front_ < back_ || jump_at_zero_ > 0) {
      const Index end = Way > 0 ? front_ : back_ - 1;
      const bool zero_is_next = jump_at_zero_ > 0 && (front_ == back_ || Way * knots_[end].at >= 0);
      const Knot knot = zero_is_next ? Knot{0, {0, jump_at_zero_}} : knots_[end];
      if (Way * (piece.slope.value() * knot.at + (piece.offset + -level).value()) >= 0) {
        next = knot.at;
        break;
      }
      passed = knot.at;
      piece.slope += Way > 0 ? knot.change.slope : -knot.change.slope;
      piece.offset += Way > 0 ? knot.change.offset : -knot.change.offset;
      if (piece.slope.value() < least_slope) piece.slope = least_slope;
      if (zero_is_next) {
        jump_at_zero_ = 0;
      } else if (Way > 0) {
        ++front_;
      } else if (--back_ == front_) {  // one jump spans the whole range
        jump_at_zero_ = 0;
        piece = {0, -weight_};
        return passed;
      }
    }
    const double root = (-piece.offset + level).value() / piece.slope.value();
    return Way * std::min(std::max(Way * root, Way * passed), Way * next);
  }

  double weight_;
  double l1_;
  std::vector<Knot> knots_;  // in order, from front_ up to back_
  Index front_ = 0;
  Index back_ = 0;
  double jump_at_zero_ = 0;  // the l1 terms' knot, kept apart because it lies in the middle
  std::vector<double> lowest_;
  std::vector<double> highest_;
};

}  // namespace fenchel
