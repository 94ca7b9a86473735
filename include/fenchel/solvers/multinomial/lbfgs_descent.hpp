// Preconditioned L-BFGS (Nocedal 1980) for a smooth convex function, with one evaluation and one
// use of the preconditioner a step. Where the function proves quadratic along a step, the point and
// its gradient are moved to the minimum on that line without another evaluation. The steps are then
// those of conjugate gradients, so a short memory is enough.
#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "fenchel/core/model.hpp"

namespace fenchel::detail {

class LbfgsDescent {
 public:
  struct Settings {
    // Writes the gradient at a point, and returns the value there less that at 0. Without a value
    // the function is taken to be quadratic along each step.
    std::function<std::optional<double>(const Model& point, Model& gradient)> evaluate;
    std::function<void(Model&)> precondition;
    std::function<bool(const Model& gradient)> is_enough;
    double reduction = 0;  // of the gradient's square, as the preconditioner measures it
    int most_evaluations = 0;
    Index memory = 0;
    double noise = 0;  // of the values
    double scale = 1;  // of the preconditioner, in the first step
  };
  struct Outcome {
    Model point;
    int evaluations = 0;
    double reduction = 1;
    double scale = 1;
  };

  // Starts at 0, where the gradient is given.
  static Outcome minimise(const Settings& settings, Model gradient) {
    LbfgsDescent descent(settings, std::move(gradient));
    descent.run();
    return std::move(descent.outcome_);
  }

 private:
  // A function counts as quadratic along a step if the trapezoid rule misses its change by less
  // than this share of d'Hd...
  static constexpr double quadratic_error = 0.03;
  // ...and is trusted to stay so up to this many times further, or nearer.
  static constexpr double most_extrapolation = 3;
  // A slope that has turned into this many times its size belongs to a steep wall, not to a valley.
  static constexpr double most_overshoot = 10;
  static constexpr double armijo_share = 0.01;
  // Each shortens a step by two to ten times.
  static constexpr int most_backtracks = 20;

  struct Pair {
    Model step;
    Model change;         // of the gradient
    Model scaled_change;  // of the preconditioned gradient
    double curvature;     // step . change
  };

  LbfgsDescent(const Settings& settings, Model gradient)
      : settings_(settings),
        gradient_(std::move(gradient)),
        outcome_{.point = Model(gradient_.features(), gradient_.outputs()),
                 .scale = settings.scale} {}

  void run() {
    Model scaled = gradient_;
    settings_.precondition(scaled);
    const double first = scaled.dot(gradient_);
    while (outcome_.evaluations < settings_.most_evaluations) {
      Pair pair{direction(scaled), gradient_, std::move(scaled), 0};
      if (!move(pair.step) || settings_.is_enough(gradient_)) return;
      scaled = gradient_;
      settings_.precondition(scaled);
      outcome_.reduction = scaled.dot(gradient_) / first;
      if (outcome_.reduction < settings_.reduction) return;
      pair.change.all() = gradient_.all() - pair.change.all();
      pair.scaled_change.all() = scaled.all() - pair.scaled_change.all();
      pair.curvature = pair.step.dot(pair.change);
      const double scale = pair.curvature / pair.change.dot(pair.scaled_change);
      if (!(pair.curvature > 0 && scale > 0 && scale < infinity)) continue;
      outcome_.scale = scale;
      if (std::ssize(pairs_) == settings_.memory) pairs_.pop_front();
      pairs_.push_back(std::move(pair));
    }
  }

  // The two-loop recursion, from the preconditioned gradient.
  Model direction(Model step) const {
    Model rest = gradient_;
    std::vector<double> shares(pairs_.size());
    for (Index i = std::ssize(pairs_) - 1; i >= 0; --i) {
      shares[i] = pairs_[i].step.dot(rest) / pairs_[i].curvature;
      rest.all() -= shares[i] * pairs_[i].change.all();
      step.all() -= shares[i] * pairs_[i].scaled_change.all();
    }
    step.all() *= -outcome_.scale;
    for (Index i = 0; const Pair& pair : pairs_)
      step.all() -= (shares[i++] + pair.change.dot(step) / pair.curvature) * pair.step.all();
    return step;
  }

  // Moves by a multiple of the step, which it then becomes. False if none helps.
  bool move(Model& step) {
    Model trial = step;
    Model gradient = step;
    for (int attempt = 0; attempt < most_backtracks; ++attempt) {
      const double decrement = -step.dot(gradient_);
      if (!(decrement > 0)) break;
      trial.all() = outcome_.point.all() + step.all();
      const std::optional<double> value = settings_.evaluate(trial, gradient);
      ++outcome_.evaluations;
      const double dHd = step.dot(gradient) + decrement;
      const double trapezoid = dHd / 2 - decrement;
      double change = value ? *value - value_ : trapezoid;
      const double best = decrement / dHd;
      if (std::abs(change - trapezoid) < quadratic_error * dHd + settings_.noise &&
          best > 1 / most_overshoot && best < most_extrapolation) {
        step.all() *= best;
        gradient.all() = gradient_.all() + best * (gradient.all() - gradient_.all());
        change = -best * decrement / 2;
      } else if (!(change < settings_.noise - armijo_share * decrement &&
                   dHd < most_overshoot * decrement)) {
        const double parabola = decrement / (2 * (change + decrement));
        step.all() *= parabola > 0.1 ? std::min(parabola, 0.5) : 0.1;
        continue;
      }
      value_ += change;
      outcome_.point.all() += step.all();
      gradient_ = std::move(gradient);
      return true;
    }
    return false;
  }

  const Settings& settings_;
  Model gradient_;
  Outcome outcome_;
  double value_ = 0;
  std::deque<Pair> pairs_;
};

}  // namespace fenchel::detail
