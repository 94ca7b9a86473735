// The subgradient method, with Polyak's step towards a level a little below the best value so far.
// The distance to that level grows while it is reached, and shrinks while it is not (Nedic and
// Bertsekas 2001). Directions are deflected to damp zigzags (Camerini, Fratta and Maffioli 1975).
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "fenchel/optimize/method.hpp"
#include "fenchel/solvers/batch/proximal_gradient.hpp"

namespace fenchel::optimize {

class Subgradient : public Method {
 public:
  Subgradient(Oracle& oracle, Point start)
      : oracle_(oracle), best_(std::move(start)), best_total_(oracle.total(best_)) {
    const double size = std::max(std::sqrt(best_.x.dot(best_.x)), 1.0);
    const double slope = std::sqrt(best_.gradient.dot(best_.gradient));
    first_scale_ = size * slope + std::abs(best_total_ - best_.value);
    aim(0.1 * first_scale_);
    return_to_best();
  }

  bool step() override {
    ++steps_;
    const double square = deflect();
    if (square == 0 && !oracle_.settings.penalty) {  // a minimum, if the function is convex
      aim(0);
      return true;
    }
    if (square > 0) curvature_ = square / (total_ - (record_ - drop_));
    point_ = oracle_.at(detail::proximal_step(oracle_.penalty, {curvature_}, point_.x, direction_));
    total_ = oracle_.total(point_);
    if (total_ < best_total_) {
      best_ = point_;
      best_total_ = total_;
    }
    if (best_total_ <= record_ - drop_ / 2) {
      aim(1.5 * drop_);
    } else if (!(total_ - record_ < 1e3 * drop_) || steps_ - aimed_at_ > 30 + steps_ / 10) {
      // A level that is missed shows that the minimum is near only if the steps were sound.
      const bool is_decisive =
          share_of(drop_ / 2) <= oracle_.settings.tol || drop_ <= 4 * oracle_.noise(best_.value);
      if (is_decisive && !fits_a_convex_function()) return false;
      aim(drop_ / 2);
      return_to_best();
    }
    return true;
  }

  const Point& point() const override { return best_; }
  bool descends() const override { return false; }
  double residual(bool /*exact*/) override { return share_of(drop_); }

 private:
  // A decrease, relative to the value. A constant in the value must not make that look small, so
  // the function's change over a step of the size of x0 may take its place.
  double share_of(double drop) const {
    return drop * inverse_or_zero(std::min(std::max(std::abs(best_total_), 1.0), first_scale_));
  }

  // Whether the tangent at the last point passes under the best point, as a subgradient's does.
  bool fits_a_convex_function() const {
    if (!std::isfinite(point_.value)) return false;
    const double tangent = point_.value + point_.gradient.dot(best_.x - point_.x);
    return tangent <= best_.value + drop_ / 2 + oracle_.noise(best_.value);
  }

  void aim(double drop) {
    drop_ = drop;
    record_ = best_total_;
    aimed_at_ = steps_;
  }

  void return_to_best() {
    point_ = best_;
    total_ = best_total_;
    direction_ = best_.gradient;
  }

  // Returns the squared length of the new direction. A prox would undo the argument for deflection.
  double deflect() {
    const double against = oracle_.settings.penalty ? 0 : -direction_.dot(point_.gradient);
    const double share = against > 0 ? 1.5 * against / direction_.dot(direction_) : 0;
    direction_.all() = point_.gradient.all() + share * direction_.all();
    return direction_.dot(direction_);
  }

  Oracle& oracle_;
  Point best_;
  double best_total_;
  Point point_;
  double total_ = 0;
  Model direction_;
  double curvature_ = 1;  // the inverse of the step size
  double record_ = 0;     // the best value when the level was set
  double drop_ = 0;
  double first_scale_ = 0;
  Index steps_ = 0;
  Index aimed_at_ = 0;
};

}  // namespace fenchel::optimize
