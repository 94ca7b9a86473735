// A point x inside a convex set, with a vector y that becomes normal to the set at x as their
// slackness falls to zero. Every kink, norm, bound and ball is made of such pairs.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "fenchel/core/types.hpp"

namespace fenchel::interior {

using Array = Eigen::ArrayXd;

inline auto part(Array& all, Range run) { return all.segment(run.begin, run.size()); }
inline auto part(const Array& all, Range run) { return all.segment(run.begin, run.size()); }

// A diagonal matrix, plus sign spike spike' on each run.
struct Spiked {
  Array diagonal;
  Array spike;
  double sign = 1;
  std::vector<Range> runs;

  Array times(const Array& x) const {
    Array product = diagonal * x;
    for (const Range run : runs)
      part(product, run) += sign * (part(spike, run) * part(x, run)).sum() * part(spike, run);
    return product;
  }

  // By the formula of Sherman and Morrison.
  Spiked inverse() const {
    Spiked result{1 / diagonal, runs.empty() ? Array() : Array(spike / diagonal), -sign, runs};
    for (const Range run : runs) {
      const double pivot = 1 + sign * (part(spike, run) * part(result.spike, run)).sum();
      part(result.spike, run) /= std::sqrt(std::max(pivot, 10 * epsilon));
    }
    return result;
  }
};

// Newton's equations for the central path have the form dy = stiffness dx + drift. For some sets
// dy = stiffness (dx - drift) keeps more digits.
class Set {
 public:
  Set() = default;
  Set(const Set&) = delete;
  Set& operator=(const Set&) = delete;
  virtual ~Set() = default;

  virtual Spiked stiffness() = 0;
  virtual bool drifts_in_point() const { return false; }
  // Towards this slackness in each pair. `corrected` allows for the curvature along the last
  // direction that was aimed at (Mehrotra 1992).
  virtual Array drift(double target, bool corrected) = 0;
  virtual void aim(const Array& dx, const Array& dy) = 0;
  // 1 over the length of the step at which the direction leaves the interior.
  virtual double crowding() const = 0;
  // The sum over the pairs, after a step of this length.
  virtual double slackness(double length) const = 0;
  virtual void move(double length) = 0;

  Array point;
  Array normal;
};

// Positive numbers whose products are to reach a target. An infinite room has no multiplier.
struct Pairs {
  Array room;
  Array multiplier;
  Array room_step;
  Array multiplier_step;
  Array drift;  // of the multipliers, if the rooms stay as they are

  Pairs(Array first_room, double slackness)
      : room(std::move(first_room)),
        multiplier(slackness / room),
        room_step(Array::Zero(room.size())),
        multiplier_step(room_step) {}

  auto ratio() const { return multiplier / room; }
  const Array& drift_to(double target, bool corrected) {
    return drift = (target - double(corrected) * room_step * multiplier_step) / room - multiplier;
  }
  template <class Step>
  void aim(const Step& step) {
    room_step = step;
    multiplier_step = drift - ratio() * room_step;
  }
  double crowding() const {
    return (-room_step / room).max(-multiplier_step / (multiplier + 1e-300)).maxCoeff();
  }
  double slackness(double length) const {
    return ((room + length * room_step).min(1e300) * (multiplier + length * multiplier_step)).sum();
  }
  void move(double length) {
    room += length * room_step;
    multiplier += length * multiplier_step;
  }
};

// An interval for each entry. The normal also holds width x, which rounds off a kink.
class Box final : public Set {
 public:
  Box(const Array& lower, const Array& upper, Array start, const Array& wanted_normal, double width,
      double slackness)
      : below_(start - lower, slackness), above_(upper - start, slackness), width_(width) {
    point = std::move(start);
    const Array pressure = wanted_normal - width * point;
    above_.multiplier += (upper < infinity).select(pressure.max(0.0), 0);
    below_.multiplier -= (lower > -infinity).select(pressure.min(0.0), 0);
    update_normal();
  }

  Spiked stiffness() override { return {width_ + above_.ratio() + below_.ratio(), {}, 1, {}}; }
  Array drift(double target, bool corrected) override {
    return above_.drift_to(target, corrected) - below_.drift_to(target, corrected);
  }
  void aim(const Array& dx, const Array& /*dy*/) override {
    below_.aim(dx);
    above_.aim(-dx);
  }
  double crowding() const override { return std::max(below_.crowding(), above_.crowding()); }
  double slackness(double length) const override {
    return below_.slackness(length) + above_.slackness(length);
  }
  void move(double length) override {
    point += length * below_.room_step;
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

}  // namespace fenchel::interior
