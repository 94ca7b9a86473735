// Newton's method for a smooth loss plus a ridge, which may be zero. The step solves H d = -g with
// the Hessian of all rows and its true rank. So it keeps its digits on columns that nearly depend
// on each other, and on rows that some direction separates.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fenchel/core/conjugate_gradients.hpp"
#include "fenchel/hessian/chooser.hpp"
#include "fenchel/risk/separation.hpp"
#include "fenchel/solvers/newton/ridge_steps.hpp"
#include "fenchel/solvers/solver.hpp"

namespace fenchel::detail {

class ExactNewton : public Solver {
 public:
  // In the units of `cost`; infinite if the Hessian does not fit in memory.
  static double step_cost(const Problem& problem) {
    return (HessianChooser(problem.risk, problem.penalty.terms.l2, 0).exact_passes() + 5) *
           problem.risk.pass_cost();
  }

  ExactNewton(const Problem& problem, Model start, const SolverSettings& /*settings*/)
      : problem_(problem),
        risk_(problem.risk),
        ridge_(problem.penalty.terms.l2),
        hessians_(risk_, ridge_, 0),
        model_(std::move(start)) {
    remove_shift(risk_, model_);
    risk_.evaluate(model_, at_);
  }

  bool advance() override {
    plan_step();
    Model step = std::exchange(step_, {});
    if (!(decrement_ > 0) ||
        !step_under_ridge(risk_, problem_.penalty, decrement_, step, model_, at_, before_))
      return false;
    if (is_separating()) {
      model_.all() += vanishing_margin * step.all();
      risk_.evaluate(model_, at_);
      watch_ = {};
    }
    return watch_.goes_on(decrement_, problem_.excess(model_, at_));
  }

  const Model* newton_step() override {
    plan_step();
    return inverse_->is_singular() && !hessians_.exact_by_kernel() ? nullptr : &step_;
  }

  const Model& model() const override { return model_; }
  Evidence evidence() const override { return {.evaluation = &at_}; }
  std::optional<Forecast> forecast() const override {
    const double excess = problem_.excess(model_, at_);
    const double left =
        risk_.loss.traits.quadratic ? 0 : std::min(decrement_ / excess, 0.1) * decrement_;
    return Forecast{left, excess, left};
  }

 private:
  void plan_step() {
    if (!step_.empty()) return;
    Evaluation kept = at_;
    if (ridge_.min() == 0 && drop_vanished(risk_, kept.slopes))
      risk_.correlate(kept.slopes, kept.gradient);
    const Matrix h = curvature_at(kept);
    if (!inverse_ || !risk_.loss.traits.quadratic) {
      inverse_.reset();
      inverse_ = hessians_.exact(h);
    }
    const Model gradient = ridge_gradient(ridge_, model_, kept);
    step_ = risk_.loss.traits.is_separable() ? precondition(gradient)
            : risk_.loss.traits.couples_rows()
                ? solve_coupled(risk_.hazards_at(kept.scores), gradient)
                : solve_coupled(kept.slopes, gradient);
    decrement_ = step_.dot(gradient);
    Model unseen = model_;
    inverse_->keep_unseen_part(unseen);
    remove_shift(risk_, unseen);
    step_.all() = -step_.all() - unseen.all();
    decrement_ += 2 * problem_.penalty.value(read(unseen.coef()));
  }

  // The straight parts of Huber's loss keep a trace of their damping.
  Matrix curvature_at(const Evaluation& at) const {
    Matrix h;
    risk_.model_curvature(at, h);
    if (risk_.loss.traits.slope_bound == infinity) return h;
    risk_.for_held([&](Range rows, ConstView y, View own) {
      risk_.loss.curvature(y, rows_of(at.slopes, rows), own);
      flat(rows_of(h, rows)) = flat(own).max(1e-4 * flat(rows_of(h, rows)));
    });
    return h;
  }

  Model precondition(Model g) const {
    inverse_->apply(g);
    if (!risk_.has_intercept) g.intercept().setZero();
    remove_shift(risk_, g);
    return g;
  }

  // The factors know nothing of how the outputs or the rows interact.
  template <class Point>
  Model solve_coupled(const Point& at, const Model& gradient) const {
    const auto times = [&](const Model& d) { return risk_.hessian_times(at, ridge_, d); };
    return ConjugateGradients{times, [&](const Model& g) { return precondition(g); }, 200, 1e-8}
        .solve(gradient);
  }

  // Whether the last step took some rows towards their floor and left the others where they were.
  // Newton's method would repeat such a step dozens of times.
  bool is_separating() const {
    const LossTraits& loss = risk_.loss.traits;
    if (!loss.has_asymptote || ridge_.min() > 0) return false;
    // A row has to stay all but still, or to move clearly towards its floor.
    constexpr double still = 0.01 / vanishing_margin;
    constexpr double clear = 0.01;
    const double vanished = 1e-13 * std::sqrt(risk_.mean_square(at_.slopes));
    // Rows that still count and took a whole step add 1, and any row that objects makes it
    // negative.
    return risk_.for_samples([&](Range rows, ConstView y, View sign) {
      open_directions(risk_.loss, y, sign);
      Matrix move = rows_of(at_.scores, rows) - rows_of(before_.scores, rows);
      // Only a score's distance from that of the row's own class counts.
      if (loss.couples_outputs)
        move.colwise() -= Vector((y.array() > 0).select(move, 0).rowwise().sum());
      const Eigen::ArrayXd gain = flat(sign) * flat(move);
      if ((flat(move).abs() > still && gain < clear).any()) return -double(risk_.n() * risk_.k());
      return double((gain > 0.5 && flat(rows_of(at_.slopes, rows)).abs() > vanished).count());
    }) > 0;
  }

  Problem problem_;
  const Risk& risk_;
  const PerItem& ridge_;
  HessianChooser hessians_;
  std::unique_ptr<Preconditioner> inverse_;
  Model model_;
  Evaluation at_;
  Evaluation before_;
  Model step_;  // empty until it is needed
  double decrement_ = infinity;
  StepWatch watch_;
};

}  // namespace fenchel::detail
