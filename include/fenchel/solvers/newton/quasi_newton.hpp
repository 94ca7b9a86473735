// L-BFGS for a smooth risk plus a ridge. The step is d = -B^-1 g with a line search, where B is a
// Hessian that the last steps have corrected, and that is built anew when that pays. On a small
// problem this is Newton's method; on a huge one only the diagonal is used. Either way it is blind
// to the columns' scale.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fenchel/hessian/chooser.hpp"
#include "fenchel/hessian/refresh_schedule.hpp"
#include "fenchel/risk/separation.hpp"
#include "fenchel/solvers/common/lbfgs_memory.hpp"
#include "fenchel/solvers/newton/ridge_steps.hpp"
#include "fenchel/solvers/newton/span_newton.hpp"
#include "fenchel/solvers/solver.hpp"

namespace fenchel::detail {

class QuasiNewton : public Solver {
 public:
  QuasiNewton(const Problem& problem, Model start, const SolverSettings& settings)
      : penalty_(&problem.penalty),
        risk_(problem.risk),
        ridge_(problem.penalty.terms.l2),
        hessians_(risk_, ridge_, settings.seed),
        schedule_(risk_, hessians_.pays_at_once(settings.is_near_optimum)),
        memory_(risk_, Index(settings.option("memory", 20))),
        model_(std::move(start)),
        has_successor_(settings.has_successor) {
    if (settings.wants_exact_curvature) hessians_.sampler.use_more_rows(infinity);
    remove_shift(risk_, model_);
    risk_.evaluate(model_, at_);
    measure();
  }

  // The preconditioner stays until the ridge has moved far.
  bool continue_with(const Penalty& penalty) override {
    penalty_ = &penalty;
    ridge_ = penalty.terms.l2;
    measure();
    decrement_ = infinity;
    memory_.clear();
    step_ = Model();
    creeping_steps_ = 0;
    watch_ = {};
    const double allowed = 1 + hessians_.passes() / 4;
    schedule_.restart(!(ridge_.max() < allowed * ridge_when_built_ &&
                        ridge_when_built_ < allowed * ridge_.max()));
    hessians_.forget_ridge();
    return true;
  }

  bool advance() override {
    if (std::exchange(is_new_, false) && starts_in_span()) start_in_span();
    plan_step();
    Model step = std::exchange(step_, {});
    const double previous = std::exchange(decrement_, -step.dot(slope_));
    if (!(decrement_ > 1e-32 * excess_) ||
        !step_under_ridge(risk_, *penalty_, decrement_, step, model_, at_, trial_)) {
      const bool worth_retrying = !memory_.pairs().empty();
      memory_.clear();
      return worth_retrying && watch_.goes_on(decrement_, excess_);
    }
    Model change = std::move(slope_);
    measure();
    schedule_.record(decrement_);
    change.all() = slope_.all() - change.all();
    if (is_diagonal_) rescale(step, change);
    memory_.add(std::move(step), std::move(change));
    return watch_.goes_on(decrement_, excess_) && !leaves_rest_to_newton(previous);
  }

  const Model* newton_step() override {
    // Without a ridge nothing else would show how far the optimum is.
    if (is_diagonal_ && ridge_.min() == 0 && has_successor_ && hessians_.passes() < infinity) {
      schedule_.demand_full();
      step_ = Model();
      plan_step();
    }
    // Where the rows are coupled, the matrix is only a bound on the Hessian.
    if (!has_successor_ || is_diagonal_ || risk_.loss.traits.couples_rows()) return nullptr;
    plan_step();
    if (!preconditioner_->is_singular()) return &step_;
    unknown_ = risk_.zero_model();
    unknown_.all() = infinity;
    return &unknown_;
  }

  bool descends() const override { return true; }
  const Model& model() const override { return model_; }
  Evidence evidence() const override { return {.evaluation = &at_}; }

  // Without a ridge the gap is the error itself.
  std::optional<Forecast> forecast() const override {
    if (ridge_.min() == 0) return Forecast{decrement_ / 10, excess_, decrement_ / 10};
    return Forecast{gap_, excess_, decrement_ / 10};
  }

 private:
  // After the model or the penalty has changed.
  void measure() {
    excess_ = Problem{risk_, *penalty_}.excess(model_, at_);
    slope_ = ridge_gradient(ridge_, model_, at_);
    if (ridge_.min() > 0) gap_ = ridge_gap(risk_, ridge_, slope_);
  }

  // Least squares needs one step either way, and a loss with straight parts gains nothing.
  bool starts_in_span() {
    const LossTraits& loss = risk_.loss.traits;
    return hessians_.has_kernel() && loss.is_separable() && !loss.quadratic &&
           loss.slope_bound == infinity && ridge_.min() > 0 && (flat(model_.coef()) == 0).all() &&
           hessians_.pays_at_once(false);
  }

  void start_in_span() {
    Matrix h;
    risk_.model_curvature(at_, h);
    Model trial = SpanNewton(risk_, hessians_.kernel(h), model_, at_).run();
    risk_.evaluate(trial, trial_);
    const double reached = Problem{risk_, *penalty_}.excess(trial, trial_);
    if (!(reached < excess_)) return;
    model_ = std::move(trial);
    std::swap(at_, trial_);
    measure();
    step_ = Model();
    schedule_.demand_full();
  }

  void plan_step() {
    if (!step_.empty()) return;
    refresh();
    step_ = slope_;
    memory_.apply(step_, [&](Model& g) { precondition(g); });
    step_.all() = -step_.all();
  }

  // The last digits need the exact Hessian where this one is singular, or where separated rows keep
  // the steps from shrinking.
  bool leaves_rest_to_newton(double previous_decrement) {
    if (!has_successor_) return false;
    if (preconditioner_->is_singular() && decrement_ < 1e-7 * excess_) return true;
    const bool creeps = risk_.loss.traits.has_asymptote && ridge_.min() == 0 && !is_diagonal_ &&
                        decrement_ < 1e-2 * excess_ && decrement_ > 0.2 * previous_decrement;
    creeping_steps_ += int(creeps);
    return creeps && creeping_steps_ >= 2 + hessians_.exact_passes() / 2;
  }

  void refresh() {
    Matrix& h = trial_.slopes;  // free between steps
    risk_.model_curvature(at_, h);
    if (ridge_.min() == 0 && risk_.loss.traits.has_asymptote) {
      trial_.scores = at_.slopes;
      if (drop_vanished(risk_, trial_.scores))
        flat(h) = (flat(trial_.scores) == 0 && flat(at_.slopes) != 0).select(0, flat(h));
    }
    // A tiny problem gets Newton's method itself, whose last step lands far inside the tolerance.
    if (hessians_.has_joint()) {
      preconditioner_ = hessians_.joint(at_.slopes, h);
      is_diagonal_ = false;
      memory_.clear();
      return;
    }
    const bool is_tiny = double(risk_.X.shape().entries) * double(risk_.p() * risk_.k()) < 3e5 &&
                         !risk_.loss.traits.quadratic && hessians_.passes() < infinity;
    const Refresh refresh = is_tiny ? Refresh::full : schedule_.next(h, hessians_.passes());
    if (refresh == Refresh::none) return;
    if (refresh == Refresh::better) {
      hessians_.sampler.use_doubles();
      hessians_.sampler.use_more_rows(3);
    }
    preconditioner_.reset();
    ridge_when_built_ = ridge_.max();
    is_diagonal_ = refresh == Refresh::diagonal;
    preconditioner_ = is_diagonal_ ? hessians_.diagonal(h) : hessians_.full(h);
    if (is_diagonal_) return;
    scale_ = hessians_.is_exact() ? 1 : hessians_.sampler.step_scale();
    if (risk_.loss.traits.is_separable()) memory_.clear();
  }

  void precondition(Model& g) const {
    preconditioner_->apply(g);
    g.all() *= scale_;
    if (!risk_.has_intercept) g.intercept().setZero();
    remove_shift(risk_, g);
  }

  // A diagonal gets the overall size of the curvature wrong, and the last step shows by how much.
  void rescale(const Model& step, const Model& change) {
    Model scaled = change;
    precondition(scaled);
    const double factor = step.dot(change) / scaled.dot(change);
    if (factor > 0 && std::isfinite(factor)) scale_ *= factor;
  }

  const Penalty* penalty_;
  const Risk& risk_;
  PerItem ridge_;
  double ridge_when_built_ = 0;
  HessianChooser hessians_;
  RefreshSchedule schedule_;
  std::unique_ptr<Preconditioner> preconditioner_;
  bool is_diagonal_ = true;
  double scale_ = 1;
  LbfgsMemory memory_;
  Model model_;
  bool has_successor_;
  bool is_new_ = true;
  Model slope_;  // of the objective
  Model step_;   // empty until it is needed
  Model unknown_;
  int creeping_steps_ = 0;
  Evaluation at_;
  Evaluation trial_;
  double excess_ = 0;
  double gap_ = infinity;
  double decrement_ = infinity;
  StepWatch watch_;
};

}  // namespace fenchel::detail
