// Multinomial logistic regression with many classes under a ridge:
//
//   minimise  sum_i s_i [logsumexp(z_i) - z_i[y_i]] + sum_j ridge_j |W_j|^2 / 2,  z_i = x_i W + b.
//
// It is a subsampled Newton method (Xu, Yang, Roosta, Re and Mahoney 2016) with exact gradients.
// A step minimises a `SampledSoftmax` by L-BFGS, preconditioned by `ClassBlocks`. That is most of
// the iterations, and they run in floats on a small share of the (row, class) pairs. One product
// with X in double then gives the scores at the step's end, where the true objective is minimised
// along the step and over the intercepts. A second gives the gradient.
//
// Only two arrays have an entry for each row and class: the scores and the slopes.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "fenchel/hessian/class_blocks.hpp"
#include "fenchel/losses/multiclass_logistic.hpp"
#include "fenchel/solvers/multinomial/sampled_softmax.hpp"
#include "fenchel/solvers/multinomial/score_searches.hpp"
#include "fenchel/solvers/newton/ridge_steps.hpp"
#include "fenchel/solvers/solver.hpp"

namespace fenchel::detail {

class SoftmaxNewton : public Solver {
 public:
  static bool takes(const Loss& loss) {
    return dynamic_cast<const MulticlassLogistic*>(&loss) != nullptr;
  }

  SoftmaxNewton(const Problem& problem, Model start, const SolverSettings& settings)
      : penalty_(&problem.penalty),
        risk_(problem.risk),
        random_(settings.seed),
        blocks_(risk_, random_()),
        model_(std::move(start)),
        leverage_(SampledSoftmax::leverage_of(risk_)),
        tol_(settings.tol) {
    remove_shift(risk_, model_);
    risk_.evaluate(model_, at_);
    // A start that is worse than guessing has wild scores, and is best shrunk first.
    if (excess() > 2 * std::log(double(risk_.k()))) drift_ = risk_.zero_model() - model_;
    if (!model_.coef().isZero(0)) return;
    const double weakness =
        risk_.spreads().cwiseQuotient(ridge_.all(risk_.p())).sum() / double(risk_.n());
    if (weakness > weak && weakness < infinity) set_strength(weakness / first_weakness);
  }

  bool continue_with(const Penalty& penalty) override {
    if (penalty.terms.l2.min() == 0) return false;
    penalty_ = &penalty;
    move_on(1);
    return true;
  }

  bool advance() override {
    const double before = excess();
    const bool is_drift = !drift_.empty();
    const auto [step, decrement] = plan_step();
    const bool moved = take(step, decrement, before);
    if (strength_ == 1) return moved && watch_.goes_on(decrement, before);
    if (!moved || (!is_drift && decrement < settled_share * before)) weaken();
    return true;
  }

  void aim_at(double tol) override { tol_ = tol; }
  bool descends() const override { return strength_ == 1; }
  const Model& model() const override { return model_; }
  Evidence evidence() const override { return {.evaluation = &at_}; }
  std::optional<Forecast> forecast() const override {
    const PerItem& ridge = penalty_->terms.l2;
    return Forecast{ridge_gap(risk_, ridge, ridge_gradient(ridge, model_, at_)),
                    Problem{risk_, *penalty_}.excess(model_, at_)};
  }

 private:
  // Pairs are kept for sure if they have more than the total curvature over this many times the
  // degrees of freedom. The model's Hessian is then right to about a tenth...
  static constexpr double least_oversampling = 80;
  // ...so it is not worth cutting the square of its gradient further than this.
  static constexpr double inner_reduction = 0.01;
  // A step that the search cuts below this length has run into pairs that were left out. The
  // oversampling then doubles, up to a limit, and it halves again with each longer step.
  static constexpr double short_length = 0.7;
  static constexpr double most_oversampling = 1e4;
  // By then a step has cost several exact gradients, and fresh pairs are worth another.
  static constexpr int most_inner_steps = 20;
  static constexpr Index inner_memory = 3;
  // The last step aims at this share of the gap that is wanted, since its model is not exact.
  static constexpr double gap_margin = 0.5;
  // Separate blocks wait until the fit has spent this share of their cost. The curvature that they
  // are built from has then settled, and they cannot be rebuilt at every step.
  static constexpr double patience = 0.25;
  // Of the objective: what rounding can add to it, and the least decrease that a search can see.
  static constexpr double noise_share = 1e-14;
  static constexpr double least_searched_share = 1e-11;

  // Where classes can be told apart, a cold start under a weak ridge creeps. Coming down from a
  // stronger one takes under half the time. The weakness is a row's squared norm over n times the
  // ridge.
  static constexpr double weak = 1e4;
  static constexpr double first_weakness = 300;
  static constexpr double weakening = 10;
  static constexpr double rough_tol = 0.01;  // on the way down
  // Of the objective: a decrement that ends a stage, and a penalty too small to need another.
  static constexpr double settled_share = 0.2;
  static constexpr double idle_share = 0.02;

  const PerItem& ridge() const { return ridge_; }
  double excess() const { return at_.excess + strength_ * penalty_->value(model_.coef()); }

  void set_strength(double strength) {
    strength_ = strength;
    ridge_ = penalty_->terms.l2.times(strength);
  }

  // To another ridge, from the optimum of the last one.
  void move_on(double strength) {
    set_strength(strength);
    drift_ = last_optimum_.empty() ? Model() : model_ - last_optimum_;
    last_optimum_ = model_;
    blocks_.forget_ridge();
    work_per_efold_ = 0;
    watch_ = {};
  }

  void weaken() {
    const bool is_idle = excess() - at_.excess < idle_share * excess();
    if (is_idle) last_optimum_ = Model();
    move_on(is_idle || strength_ < 2 * weakening ? 1 : strength_ / weakening);
  }

  void precondition(Model& gradient) const {
    blocks_.apply(gradient);
    remove_shift(risk_, gradient);
  }

  // Returns the step, and minus the objective's slope along it. It may release the slopes.
  std::pair<Model, double> plan_step() {
    const Model slope = ridge_gradient(ridge(), model_, at_);
    // From ridge to ridge, the way between the last two optima is a better first step than any
    // model's.
    if (Model drift = std::exchange(drift_, {}); !drift.empty()) {
      const double decrement = -drift.dot(slope);
      if (decrement > least_searched_share * excess()) return {std::move(drift), decrement};
    }
    const double gap = ridge_gap(risk_, ridge(), slope);
    const double wanted = gap_margin * (strength_ > 1 ? rough_tol : tol_) * excess();
    const RowVector curvature = ClassMeans(risk_, at_.slopes).curvature;
    blocks_.regroup(curvature, ridge());
    Model step;
    if (model_.coef().isZero(0)) {
      // All rows have the same curvature, so the blocks are the Hessian.
      blocks_.centre(risk_.zero_model());
      step = slope;
      precondition(step);
      step.all() *= -blocks_.step_scale();
    } else {
      const double threshold = curvature.sum() / (oversampling_ * blocks_.degrees_of_freedom());
      const SampledSoftmax sampled(risk_, at_.slopes, leverage_, threshold, random_());
      blocks_.centre(sampled.curvature_sums());
      const double price = blocks_.cost_to_separate(sampled.pairs() / double(risk_.k()));
      const double work_left = work_per_efold_ * std::log(gap / wanted);
      if (work_left > price && work_ > patience * price) {
        blocks_.separate(at_.slopes, ridge());
        work_ = 0;
        scale_ = 1;
      }
      at_.slopes = Matrix();
      step = minimise(sampled, slope, std::min(wanted, inner_reduction * gap));
    }
    const double decrement = -step.dot(slope);
    return {std::move(step), decrement};
  }

  Model minimise(const SampledSoftmax& sampled, const Model& slope, double wanted_gap) {
    const auto evaluate = [&](const Model& step, Model& gradient) {
      double value = sampled.evaluate(step, gradient) + slope.dot(step);
      gradient.all() += slope.all();
      for (Index j = 0; j < risk_.p(); ++j) {
        gradient.coef().row(j) += ridge()[j] * step.coef().row(j);
        value += ridge()[j] * step.coef().row(j).squaredNorm() / 2;
      }
      return value;
    };
    auto outcome =
        LbfgsDescent::minimise({.evaluate = evaluate,
                                .precondition = [&](Model& gradient) { precondition(gradient); },
                                .is_enough =
                                    [&](const Model& gradient) {
                                      return ridge_gap(risk_, ridge(), gradient) <= wanted_gap;
                                    },
                                .reduction = inner_reduction,
                                .most_evaluations = most_inner_steps,
                                .memory = inner_memory,
                                .noise = noise_share * excess(),
                                .scale = std::min(scale_, blocks_.step_scale())},
                               slope);
    const double work = outcome.evaluations * (sampled.cost() + blocks_.cost());
    work_ += work;
    work_per_efold_ = work / std::max(-std::log(outcome.reduction), 1.0);
    scale_ = outcome.scale;
    return std::move(outcome.point);
  }

  // Moves by the best multiple of the step, and evaluates the model. False if none helps.
  bool take(const Model& step, double decrement, double before) {
    Matrix& far_scores = at_.slopes;
    double length = decrement > 0 && step.all().allFinite() ? 1 : 0;
    if (length > 0) {
      Model trial = model_;
      trial.all() += step.all();
      risk_.predict(trial, far_scores);
    }
    if (length > 0 && decrement > least_searched_share * before) {
      Matrix pull = step.coef();
      ridge().scale(view(pull));
      length = best_length(risk_, at_.scores, far_scores, decrement,
                           (flat(pull) * flat(model_.coef())).sum(),
                           (flat(pull) * flat(step.coef())).sum());
    }
    if (!model_.coef().isZero(0)) {
      oversampling_ = std::clamp(oversampling_ * (length < short_length ? 2 : 0.5),
                                 least_oversampling, most_oversampling);
    }
    if (length > 0) {
      model_.all() += length * step.all();
      if (length == 1) {
        at_.scores.swap(far_scores);
      } else {
        flat(at_.scores) += length * (flat(far_scores) - flat(at_.scores));
      }
    }
    evaluate_with_best_intercepts();
    return length > 0;
  }

  void evaluate_with_best_intercepts() {
    RowVector shift = RowVector::Zero(risk_.k());
    if (risk_.has_intercept) {
      risk_.evaluate_scores(at_);
      shift = best_intercept_shift(risk_, at_.slopes);
      model_.intercept() += shift;
    }
    allocate(at_.slopes, risk_.n(), risk_.k());
    at_.excess = risk_.pass(nullptr, &at_.gradient, [&](Range rows, ConstView y, View block) {
      const View scores = rows_of(at_.scores, rows);
      add_to_rows(scores, shift.data());
      risk_.loss.evaluate(y, read(scores), block, rows_of(at_.slopes, rows));
      const double excess = risk_.samples.weighted_sum(rows, block);
      flat(block) = flat(rows_of(at_.slopes, rows));
      return excess;
    });
  }

  const Penalty* penalty_;
  double strength_ = 1;  // multiplies the ridge, for now
  PerItem ridge_ = penalty_->terms.l2;
  const Risk& risk_;
  Random random_;
  ClassBlocks blocks_;
  Model model_;
  Evaluation at_;
  Model last_optimum_;  // of the ridge before
  Model drift_;         // a first step to try, if there is one
  double oversampling_ = least_oversampling;
  Vector leverage_;
  double tol_;
  StepWatch watch_;
  // What the last inner solve has shown.
  double scale_ = 1;
  double work_per_efold_ = 0;  // of its gradient's square
  double work_ = 0;            // of all since the blocks were built
};

}  // namespace fenchel::detail
