// The interiors of l1 and l2 balls, one for each run of entries.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fenchel/solvers/interior/interior_set.hpp"

namespace fenchel::detail {

// x is the difference of two positive parts that add up to the radius. Their slacks are t - y and
// t + y, where t bounds the max-norm of y.
class L1Balls final : public Set {
 public:
  L1Balls(const std::vector<Range>& runs, const std::vector<double>& radii, const Array& y,
          double complementarity)
      : runs_(runs), plus_(y, 0), minus_(y, 0) {
    for (std::size_t r = 0; r < runs.size(); ++r) {
      const double share = radii[r] / double(2 * runs[r].size());
      const double bound = part(y, runs[r]).abs().maxCoeff() + complementarity / share;
      part(plus_.slack, runs[r]) = bound - part(y, runs[r]);
      part(minus_.slack, runs[r]) = bound + part(y, runs[r]);
      part(plus_.multiplier, runs[r]) = part(minus_.multiplier, runs[r]) = share;
    }
    move(0);
  }

  bool drifts_in_point() const override { return true; }
  DiagonalPlusRankOne stiffness() override {
    sum_ = plus_.ratio() + minus_.ratio();
    difference_ = plus_.ratio() - minus_.ratio();
    const Array harmonic = 4 * plus_.ratio() * minus_.ratio() / sum_;
    DiagonalPlusRankOne result{1 / sum_, difference_ / sum_, 1, runs_};
    for (const Range run : runs_) part(result.spike, run) /= std::sqrt(part(harmonic, run).sum());
    return result;
  }

  Array drift(double target, bool corrected) override {
    Array moved = plus_.drift_to(target, corrected) - minus_.drift_to(target, corrected);
    for (const Range run : runs_) part(moved, run) -= bound_step(run, 0) * part(difference_, run);
    return moved;
  }

  void set_direction(const Array& /*dx*/, const Array& dy) override {
    Array bounds(dy.size());
    for (const Range run : runs_)
      part(bounds, run) = bound_step(run, (part(difference_, run) * part(dy, run)).sum());
    plus_.set_direction(bounds - dy);
    minus_.set_direction(bounds + dy);
  }

  double inverse_step_bound() const override {
    return std::max(plus_.inverse_step_bound(), minus_.inverse_step_bound());
  }
  double complementarity(double length) const override {
    return plus_.complementarity(length) + minus_.complementarity(length);
  }
  void move(double length) override {
    plus_.move(length);
    minus_.move(length);
    point = plus_.multiplier - minus_.multiplier;
    normal = (minus_.slack - plus_.slack) / 2;
  }

 private:
  // The step of t that keeps the sum of the parts, given what the step of y does to that sum.
  double bound_step(Range run, double growth) const {
    return ((part(plus_.drift, run) + part(minus_.drift, run)).sum() + growth) /
           part(sum_, run).sum();
  }

  std::vector<Range> runs_;
  Pairs plus_;
  Pairs minus_;
  Array sum_;  // of the two ratios
  Array difference_;
};

// (radius, -x) and (t, y) lie in the second-order cone, with the scaling of Nesterov and Todd
// (1997).
class L2Balls final : public Set {
 public:
  L2Balls(const std::vector<Range>& runs, const std::vector<double>& radii, const Array& y,
          double complementarity)
      : dx_(Array::Zero(y.size())), dy_(dx_), axis_(dx_), drift_(dx_) {
    point = dx_;
    normal = y;
    for (std::size_t r = 0; r < runs.size(); ++r)
      cones_.push_back(
          {runs[r], radii[r], part(y, runs[r]).matrix().norm() + complementarity / radii[r]});
  }

  DiagonalPlusRankOne stiffness() override {
    DiagonalPlusRankOne result{dx_, dx_, 1, {}};
    for (Cone& cone : cones_) {
      const auto x = part(std::as_const(point), cone.run);
      const auto y = part(std::as_const(normal), cone.run);
      const double x_depth = depth(cone.radius, x);
      const double y_depth = depth(cone.bound, y);
      const double overlap = (cone.radius * cone.bound - (x * y).sum()) / (x_depth * y_depth);
      part(axis_, cone.run) =
          (y / y_depth + x / x_depth) / std::sqrt(2 + 2 * std::max(overlap, 1.0));
      cone.axis_head = std::sqrt(1 + part(axis_, cone.run).square().sum());
      cone.scale = y_depth / x_depth;
      cone.depths = y_depth * x_depth;
      part(result.diagonal, cone.run) = cone.scale;
      part(result.spike, cone.run) = std::sqrt(2 * cone.scale) * part(axis_, cone.run);
      result.runs.push_back(cone.run);
    }
    return result;
  }

  Array drift(double target, bool corrected) override {
    for (Cone& cone : cones_) {
      const double pull = target * cone.scale / cone.depths;
      cone.drift = pull * cone.radius - cone.bound;
      part(drift_, cone.run) = pull * part(point, cone.run) - part(normal, cone.run);
      if (!corrected) continue;
      const Element correction = curvature(cone);
      cone.drift -= correction.head;
      part(drift_, cone.run) -= correction.tail;
    }
    return drift_;
  }

  // The step of t comes from that of y, since in that of x rounding swamps the part along the axis.
  void set_direction(const Array& dx, const Array& dy) override {
    dx_ = dx;
    dy_ = dy;
    for (Cone& cone : cones_) {
      cone.bound_step =
          cone.drift +
          2 * cone.axis_head *
              (part(axis_, cone.run) * (part(dy, cone.run) - part(drift_, cone.run))).sum() /
              (2 * cone.axis_head * cone.axis_head - 1);
    }
  }

  double inverse_step_bound() const override {
    double most = 0;
    for (const Cone& cone : cones_) {
      most = std::max({most, inverse_step_bound_of(cone.radius, 0, point, dx_, cone.run),
                       inverse_step_bound_of(cone.bound, cone.bound_step, normal, dy_, cone.run)});
    }
    return most;
  }

  double complementarity(double length) const override {
    double total = -((point + length * dx_) * (normal + length * dy_)).sum();
    for (const Cone& cone : cones_) total += cone.radius * (cone.bound + length * cone.bound_step);
    return total;
  }

  void move(double length) override {
    point += length * dx_;
    normal += length * dy_;
    for (Cone& cone : cones_) cone.bound += length * cone.bound_step;
  }

 private:
  struct Cone {
    Range run;
    double radius;
    double bound;  // t
    double bound_step = 0;
    double drift = 0;      // of t, if x stays as it is
    double axis_head = 1;  // the scaling point is (axis_head, axis)
    double scale = 1;
    double depths = 1;  // their product
  };
  struct Element {
    double head;
    Array tail;
  };

  template <class Tail>
  static double depth(double head, const Tail& tail) {
    const double size = std::sqrt(tail.square().sum());
    return std::sqrt(std::max(head - size, epsilon * head) * (head + size));
  }

  // The largest root r of depth(r at + step) = 0.
  static double inverse_step_bound_of(double head, double head_step, const Array& at,
                                      const Array& step, Range run) {
    const double a = std::pow(depth(head, part(at, run)), 2);
    const double b = head * head_step - (part(at, run) * part(step, run)).sum();
    const double c = head_step * head_step - part(step, run).square().sum();
    return (std::sqrt(std::max(b * b - a * c, 0.0)) - b) / a;
  }

  // Multiplies by the scaling matrix to the power 1 or -1.
  Element scaled(const Cone& cone, Element e, double power) const {
    const auto axis = power * part(axis_, cone.run);
    const double along = (axis * e.tail).sum();
    const double factor = std::pow(cone.scale, power / 2);
    e.tail = factor * (e.tail + (e.head + along / (1 + cone.axis_head)) * axis);
    e.head = factor * (cone.axis_head * e.head + along);
    return e;
  }

  // The Jordan product of the two scaled steps, divided by the scaled point and scaled back.
  Element curvature(const Cone& cone) const {
    const Element a = scaled(cone, {cone.bound_step, part(dy_, cone.run)}, -1);
    const Element b = scaled(cone, {0, -part(dx_, cone.run)}, 1);
    const Element at = scaled(cone, {cone.radius, -part(point, cone.run)}, 1);
    Element e{a.head * b.head + (a.tail * b.tail).sum(), a.head * b.tail + b.head * a.tail};
    e.head = (at.head * e.head - (at.tail * e.tail).sum()) / cone.depths;
    e.tail = (e.tail - e.head * at.tail) / at.head;
    return scaled(cone, std::move(e), 1);
  }

  std::vector<Cone> cones_;
  Array dx_;
  Array dy_;
  Array axis_;
  Array drift_;  // of y, if x stays as it is
};

}  // namespace fenchel::detail
