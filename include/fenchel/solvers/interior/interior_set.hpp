// A point x inside a convex set, with a vector y that becomes normal to the set at x as their
// complementarity falls to zero. Every breakpoint, norm, bound and ball is made of such pairs.
#pragma once

#include <algorithm>
#include <utility>

#include "fenchel/hessian/penalty_curvature.hpp"

namespace fenchel::detail {

// Newton's equations for the central path have the form dy = stiffness dx + drift. For some sets
// dy = stiffness (dx - drift) keeps more digits.
class Set : public Interface {
 public:
  virtual DiagonalPlusRankOne stiffness() = 0;
  virtual bool drifts_in_point() const { return false; }
  // Towards this complementarity in each pair. `corrected` allows for the curvature along the last
  // direction that was aimed at (Mehrotra 1992).
  virtual Array drift(double target, bool corrected) = 0;
  virtual void set_direction(const Array& dx, const Array& dy) = 0;
  // 1 over the length of the step at which the direction leaves the interior.
  virtual double inverse_step_bound() const = 0;
  // The sum over the pairs, after a step of this length.
  virtual double complementarity(double length) const = 0;
  virtual void move(double length) = 0;

  Array point;
  Array normal;
};

// Positive numbers whose products are to reach a target. An infinite slack has no multiplier.
struct Pairs {
  Array slack;
  Array multiplier;
  Array slack_step;
  Array multiplier_step;
  Array drift;  // of the multipliers, if the slacks stay as they are

  Pairs(Array first_slack, double complementarity)
      : slack(std::move(first_slack)),
        multiplier(complementarity / slack),
        slack_step(Array::Zero(slack.size())),
        multiplier_step(slack_step) {}

  auto ratio() const { return multiplier / slack; }
  const Array& drift_to(double target, bool corrected) {
    return drift = (target - double(corrected) * slack_step * multiplier_step) / slack - multiplier;
  }
  template <class Step>
  void set_direction(const Step& step) {
    slack_step = step;
    multiplier_step = drift - ratio() * slack_step;
  }
  double inverse_step_bound() const {
    return (-slack_step / slack).max(-multiplier_step / (multiplier + 1e-300)).maxCoeff();
  }
  double complementarity(double length) const {
    return ((slack + length * slack_step).min(1e300) * (multiplier + length * multiplier_step))
        .sum();
  }
  void move(double length) {
    slack += length * slack_step;
    multiplier += length * multiplier_step;
  }
};

// An interval for each entry. The normal also holds width x, which rounds off a breakpoint.
class Box final : public Set {
 public:
  Box(const Array& lower, const Array& upper, Array start, const Array& wanted_normal, double width,
      double complementarity)
      : below_(start - lower, complementarity),
        above_(upper - start, complementarity),
        width_(width) {
    point = std::move(start);
    const Array pressure = wanted_normal - width * point;
    above_.multiplier += (upper < infinity).select(pressure.max(0.0), 0);
    below_.multiplier -= (lower > -infinity).select(pressure.min(0.0), 0);
    update_normal();
  }

  DiagonalPlusRankOne stiffness() override {
    return {width_ + above_.ratio() + below_.ratio(), {}, 1, {}};
  }
  Array drift(double target, bool corrected) override {
    return above_.drift_to(target, corrected) - below_.drift_to(target, corrected);
  }
  void set_direction(const Array& dx, const Array& /*dy*/) override {
    below_.set_direction(dx);
    above_.set_direction(-dx);
  }
  double inverse_step_bound() const override {
    return std::max(below_.inverse_step_bound(), above_.inverse_step_bound());
  }
  double complementarity(double length) const override {
    return below_.complementarity(length) + above_.complementarity(length);
  }
  void move(double length) override {
    point += length * below_.slack_step;
    below_.move(length);
    above_.move(length);
    update_normal();
  }

 private:
  void update_normal() { normal = above_.multiplier - below_.multiplier + width_ * point; }

  Pairs below_;
  Pairs above_;
  double width_;
};

}  // namespace fenchel::detail
