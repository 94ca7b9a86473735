// Proximal Newton steps (Lee, Sun and Saunders 2014) on all the features of a problem. Each
// minimises a quadratic model of the risk plus the penalty itself, and so lands on exact zeros.
//
// The step is d = argmin g' d + d' H d / 2 + penalty(w + d), shortened by a line search.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "fenchel/hessian/coordinate_source.hpp"
#include "fenchel/solvers/common/gap_estimate.hpp"
#include "fenchel/solvers/common/line_search.hpp"
#include "fenchel/solvers/quadratic/accelerated_descent.hpp"
#include "fenchel/solvers/quadratic/coordinate_descent.hpp"

namespace fenchel::detail {

class ProximalNewton {
 public:
  ProximalNewton(const Risk& risk, WorkingSetCache& cache, std::uint64_t seed)
      : risk_(risk), cache_(cache), source_(risk, cache, seed), memory_(risk, 10) {}

  // Moves `model`, which `at` evaluates, towards a gap of `target`. False if it found no decrease.
  bool step(const Penalty& penalty, Model& model, Evaluation& at, double target) {
    const Problem problem{risk_, penalty};
    const double excess = problem.excess(model, at);
    const bool rebuilt = source_.update(at);
    if (source_.is_true() ||
        (rebuilt && !source_.is_diagonal() && risk_.loss.traits.is_separable()))
      memory_.clear();
    if (rebuilt && !source_.is_diagonal()) scale_ = source_.scale();

    // An inexact model is not worth an exact solution.
    const double gap = std::max(estimated_gap(problem, model, at), 1e-300);
    double reduction = 0.2 * target / gap;
    if (!source_.is_true()) {
      const bool is_cheap = cheap_cycles * source_.hessian().cycle_cost < risk_.pass_cost();
      reduction = std::max(reduction, is_cheap ? 0.01 : 0.1);
    } else if (!risk_.loss.traits.quadratic) {
      reduction = std::max(reduction, std::min(0.1, 0.1 * std::sqrt(gap / excess)));
    }
    Model trial;
    const double dHd = minimise_model(penalty, model, at, std::clamp(reduction, 1e-9, 0.1), trial);
    const double promised = penalty.value(read(model.coef())) - penalty.value(read(trial.coef())) -
                            at.gradient.dot(trial - model);
    decrement_ = std::max(dHd, 0.0);
    source_.record(decrement_, cost_);
    if (!search_line(risk_, penalty, {model, at, excess}, {promised, dHd}, trial, trial_)) {
      const bool worth_retrying = !memory_.pairs().empty();
      memory_.clear();
      return worth_retrying;
    }
    learn(trial - model, trial_.gradient - at.gradient);
    model = std::move(trial);
    std::swap(at, trial_);
    if (risk_.loss.traits.couples_outputs) penalty.shift_rows(model.coef());
    return true;
  }

  double estimated_gap(const Problem& problem, const Model& model, const Evaluation& at) const {
    return estimate_gap(problem, model, at, centre_.size() > 0 ? &centre_ : nullptr);
  }
  void restart() { source_.restart(); }
  double decrement() const { return decrement_; }

 private:
  // Where a pass costs this many cycles, one more digit of the model is all but free.
  static constexpr double cheap_cycles = 100;

  // Returns the model's curvature along the step to `trial`.
  double minimise_model(const Penalty& penalty, const Model& model, const Evaluation& at,
                        double reduction, Model& trial) {
    centre_ = source_.hessian().centre;
    QuadraticModel quadratic(risk_, source_.hessian(), scale_, memory_, model, at.gradient);
    cost_ = penalty.has_blocks() ? CoordinateDescent(risk_.context, quadratic, penalty)
                                       .run(reduction, source_.budget(), cache_.expects_face)
                                 : AcceleratedDescent(quadratic).run(
                                       risk_.context, penalty, reduction, 2 * source_.budget());
    risk_.context.count_work(cost_);
    trial = quadratic.result(model);
    return quadratic.dHd();
  }

  // A diagonal gets the overall size of the curvature wrong, and the last step shows by how much.
  void learn(Model step, Model change) {
    if (source_.is_diagonal()) {
      const Hessian& hessian = source_.hessian();
      double square = 0;
      for (Index j = 0; j < risk_.p(); ++j) {
        for (Index c = 0; c < risk_.k(); ++c) {
          const double centred = change.coef()(j, c) - hessian.centre[j] * change.intercept()[c];
          if (step.coef()(j, c) != 0)
            square += centred * centred * inverse_or_zero(hessian.diagonal(j, c));
        }
      }
      if (square > 0 && step.dot(change) > 0) scale_ = square / step.dot(change);
    }
    memory_.add(std::move(step), std::move(change));
  }

  const Risk& risk_;
  WorkingSetCache& cache_;
  CoordinateHessianSource source_;
  LbfgsMemory memory_;
  Evaluation trial_;
  Vector centre_;
  double scale_ = 1;
  double cost_ = 0;
  double decrement_ = infinity;
};

}  // namespace fenchel::detail
