// What the methods share: the function as they see it, and the one loop that runs any of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "fenchel/core/errors.hpp"
#include "fenchel/core/model.hpp"
#include "fenchel/optimize/options.hpp"

namespace fenchel::optimize {

// Points are models whose intercept stays at zero, as the library's solvers expect.
struct Point {
  Model x;
  double value = 0;  // without the penalty; infinite where the function or its gradient fails
  Model gradient;    // empty if it was not asked for
};

inline double max_norm(const Model& model) { return model.all().abs().maxCoeff(); }

inline Model along(Model from, double length, const Model& direction) {
  from.all() += length * direction.all();
  return from;
}

class Oracle {
 public:
  Oracle(const Function& function, const Settings& settings)
      : penalty(settings.penalty ? *settings.penalty : nothing()),
        settings(settings),
        function_(function) {}

  Point start(ConstView x0) {
    require(x0.size() > 0, "x0 is empty");
    require_finite("x0", std::span(x0.data(), x0.size()));
    Model x(x0.rows(), x0.cols());
    x.coef() = x0;
    penalty.make_feasible(x.coef());
    Point first = at(x);
    require(std::isfinite(first.value), "the function and its gradient must be finite at x0");
    first_size_ = std::abs(first.value);
    return first;
  }

  Point at(const Model& x, bool with_gradient = true) {
    Point point{x, infinity, with_gradient ? Model(x.features(), x.outputs()) : Model()};
    if (!(x.all().abs() < 1e10 * largest_value).all()) return point;
    ++calls.evaluations;
    calls.gradients += with_gradient;
    std::optional<View> gradient;
    if (with_gradient) gradient.emplace(point.gradient.coef());
    const double value = function_(x.coef(), gradient ? &*gradient : nullptr);
    if (std::isfinite(value) && point.gradient.all().allFinite()) point.value = value;
    return point;
  }

  double total(const Point& point) const { return point.value + penalty.value(point.x.coef()); }

  // A change of value that rounding could explain. A value near 0 may be a difference of large
  // ones.
  double noise(double value) const {
    return 100 * settings.precision * std::max(std::abs(value), first_size_);
  }

  // The caller's guess, or the curvature over a short step down the gradient.
  double first_lipschitz(const Point& from) {
    if (!settings.lipschitz) return measured_lipschitz(from);
    // The line search can mend a guess whose step is within this factor of the size of x. A shorter
    // step may be lost in rounding, and a longer one overflow.
    constexpr double plausible = 1e8;
    const double excess = *settings.lipschitz / plain_lipschitz(from);
    if (excess < plausible && excess > 1 / plausible) return *settings.lipschitz;
    constexpr double leeway = 1e3;  // the measurement is along one direction alone
    const double measured = measured_lipschitz(from);
    return std::clamp(*settings.lipschitz, measured / leeway, measured * leeway);
  }
  double measured_lipschitz(const Point& from) {
    const double slope = max_norm(from.gradient);
    if (slope == 0) return 1;
    const double plain = plain_lipschitz(from);
    const Point near = at(along(from.x, -1e-3 / plain, from.gradient));
    const double found = max_norm(near.gradient - from.gradient) / slope * 1e3 * plain;
    return std::isfinite(near.value) && found > 1e-9 * plain ? found : plain;
  }

  const Penalty& penalty;
  const Settings& settings;
  Summary calls;

 private:
  // The curvature at which a step has the size of x.
  static double plain_lipschitz(const Point& from) {
    return max_norm(from.gradient) / std::max(max_norm(from.x), 1.0);
  }

  static const Penalty& nothing() {
    static const Penalty zero({});
    return zero;
  }

  const Function& function_;
  double first_size_ = 0;
};

class Method : public Interface {
 public:
  // False if no step can be found.
  virtual bool step() = 0;
  virtual const Point& point() const = 0;
  // At the point itself if `exact`, and otherwise the nearest thing that costs nothing.
  virtual double residual(bool exact) = 0;
  // False if long runs without progress are part of the method.
  virtual bool descends() const { return true; }
  virtual std::optional<double> lipschitz() const { return std::nullopt; }
};

// Tells when neither the value nor the residual has improved for a good share of the run.
class StallWatch {
 public:
  explicit StallWatch(double precision) : precision_(precision) {}

  bool has_stalled(Index iteration, double value, double residual) {
    if (value + 4 * precision_ * std::abs(value) < value_ || residual < residual_) {
      value_ = std::min(value, value_);
      residual_ = std::min(residual, residual_);
      last_progress_ = iteration;
    }
    return iteration - last_progress_ > 200 + iteration / 3;
  }

 private:
  double precision_;
  double value_ = infinity;
  double residual_ = infinity;
  Index last_progress_ = 0;
};

inline Ending iterate(Method& method, const Oracle& oracle, Index& iterations) {
  const Settings& settings = oracle.settings;
  StallWatch watch(settings.precision);
  for (bool has_stalled = false;;) {
    if (max_norm(method.point().x) > largest_value) return Ending::stalled;  // there is no minimum
    const double residual = method.residual(false);
    if (residual <= settings.tol && method.residual(true) <= settings.tol) return Ending::converged;
    if (iterations == settings.max_iter) return Ending::max_iter;
    if (has_stalled || !method.step()) {
      return method.residual(true) <= settings.tol ? Ending::converged : Ending::stalled;
    }
    const double value = oracle.total(method.point());
    has_stalled =
        watch.has_stalled(++iterations, value, method.residual(false)) && method.descends();
    if (settings.callback && settings.callback(method.point().x.coef(), value)) {
      return Ending::callback;
    }
  }
}

}  // namespace fenchel::optimize
