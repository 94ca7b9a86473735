// Non-linear conjugate gradients by Polak and Ribiere's rule, restarted where it turns negative
// (Gilbert and Nocedal 1992). The line search follows the slope, and so goes on working where
// rounding hides the decrease (Hager and Zhang 2005).
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "fenchel/optimize/method.hpp"

namespace fenchel::optimize {

class ConjugateGradient : public Method {
 public:
  ConjugateGradient(Oracle& oracle, Point start)
      : oracle_(oracle), point_(std::move(start)), curvature_(oracle.first_lipschitz(point_)) {
    restart();
  }

  bool step() override {
    std::optional<Point> next = search();
    if (!next) {
      restart();
      next = search();
    }
    if (!next) return false;
    const Model& gradient = next->gradient;
    const double share =
        gradient.dot(gradient - point_.gradient) / point_.gradient.dot(point_.gradient);
    direction_.all() = std::max(share, 0.0) * direction_.all() - gradient.all();
    point_ = std::move(*next);
    return true;
  }

  const Point& point() const override { return point_; }
  double residual(bool /*exact*/) override { return max_norm(point_.gradient); }
  std::optional<double> lipschitz() const override { return curvature_; }

 private:
  struct Probe {
    double length;
    double slope;  // NaN where the value has risen although the slope has not
  };

  static double secant(const Probe& a, const Probe& b) {
    return a.length - a.slope * (b.length - a.length) / (b.slope - a.slope);
  }

  static double next_length(const Probe& start, const Probe& low, const Probe& high, int attempt) {
    if (high.length == infinity) {
      const double root = secant(start, low);
      return root > low.length ? std::min(root, 1e3 * low.length) : 4 * low.length;
    }
    const double width = high.length - low.length;
    if (std::isnan(high.slope) || attempt % 3 == 2) {
      return low.length + (low.length > 0 ? 0.5 : 0.1) * width;
    }
    return std::clamp(secant(low, high), low.length + 1e-4 * width, high.length - 1e-4 * width);
  }

  void restart() {
    direction_ = point_.gradient;
    direction_.all() *= -1;
  }

  // A point that meets the strong Wolfe conditions, or failing that any lower one.
  std::optional<Point> search() {
    const Probe start{0, point_.gradient.dot(direction_)};
    if (!(start.slope < 0)) return std::nullopt;
    const double squared_size = direction_.dot(direction_);
    const double ceiling = point_.value + oracle_.noise(point_.value);
    Probe low = start;
    Probe high{infinity, NAN};
    std::optional<Point> lower;
    double length = -start.slope / (curvature_ * squared_size);
    for (int attempt = 0; attempt < 60; ++attempt) {
      Point trial = oracle_.at(along(point_.x, length, direction_));
      const double slope = std::isfinite(trial.value) ? trial.gradient.dot(direction_) : NAN;
      const bool has_fallen = trial.value <= ceiling + 1e-4 * length * start.slope;
      // A first guess has to be very good: one secant more is exact on a quadratic, and conjugacy
      // depends on that.
      if (has_fallen && std::abs(slope) <= (attempt == 0 ? 1e-4 : 0.1) * -start.slope) {
        curvature_ = (slope - start.slope) / (length * squared_size);
        return trial;
      }
      if (has_fallen && slope < 0) {
        low = {length, slope};
      } else {
        high = {length, slope > 0 ? slope : NAN};
      }
      if (trial.value < (lower ? lower->value : point_.value)) lower = std::move(trial);
      length = next_length(start, low, high, attempt);
    }
    return lower;
  }

  Oracle& oracle_;
  Point point_;
  Model direction_;
  double curvature_;  // along the last direction
};

}  // namespace fenchel::optimize
