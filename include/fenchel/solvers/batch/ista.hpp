// The solvers `ista` and `fista`, and ISTA as an inner method. They minimise a smooth risk f plus
// any penalty by the step w = prox(w - M^-1 grad f(w)), where M is a diagonal metric.
#pragma once

#include <algorithm>
#include <utility>

#include "fenchel/solvers/accelerators/inner_method.hpp"
#include "fenchel/solvers/batch/proximal_gradient.hpp"

namespace fenchel::detail {

// The risk as a function of w and of the intercept b + mean . w of centred columns. Scores are
// linear in the model, so one read of X gives the value at a point and the gradient beyond it.
class CentredRisk : public SmoothPart {
 public:
  explicit CentredRisk(const Risk& risk) : risk_(risk) {}

  Model centred(Model model) const {
    if (risk_.has_intercept) model.centre(risk_.moments().mean);
    return model;
  }

  Values try_point(const Model& point, double momentum, Model& gradient) override {
    trial_model_ = point;
    if (risk_.has_intercept) trial_model_.uncentre(risk_.moments().mean);
    const double ahead =
        risk_.loss.traits.couples_rows() ? look_ahead_jointly(momentum) : look_ahead(momentum);
    gradient = trial_.gradient;
    if (risk_.has_intercept) gradient.centre_gradient(risk_.moments().mean);
    trial_.excess = ahead;
    if (momentum > 0) risk_.evaluate_scores(trial_);
    trial_has_gradient_ = momentum == 0;
    return {trial_.excess, ahead};
  }

  void accept() override {
    std::swap(at_, trial_);
    std::swap(model_, trial_model_);
    has_gradient_ = trial_has_gradient_;
  }

  const Model& model() const { return model_; }
  const Evaluation* evaluation() const { return has_gradient_ ? &at_ : nullptr; }

 private:
  // Sets the trial's scores. Its slopes, its gradient and the value that is returned are those of
  // the point that the momentum leads to.
  double look_ahead(double momentum) {
    allocate(trial_.scores, risk_.held_rows(), risk_.k());
    allocate(trial_.slopes, risk_.held_rows(), risk_.k());
    return risk_.pass(&trial_model_, &trial_.gradient, [&](Range rows, ConstView y, View block) {
      risk_.samples.finish_scores(rows, block);
      flat(rows_of(trial_.scores, rows)) = flat(block);
      if (momentum > 0) flat(block) += momentum * (flat(block) - flat(rows_of(at_.scores, rows)));
      Matrix terms(rows.size(), risk_.k());
      risk_.loss.evaluate(y, read(block), view(terms), rows_of(trial_.slopes, rows));
      flat(block) = flat(rows_of(trial_.slopes, rows));
      return risk_.samples.weighted_sum(rows, view(terms));
    });
  }
  double look_ahead_jointly(double momentum) {
    risk_.predict(trial_model_, trial_.scores);
    Evaluation ahead{.scores = trial_.scores, .slopes = {}, .gradient = {}};
    if (momentum > 0) ahead.scores += momentum * (trial_.scores - at_.scores);
    risk_.evaluate_scores(ahead);
    trial_.slopes = std::move(ahead.slopes);
    risk_.correlate(trial_.slopes, trial_.gradient);
    return ahead.excess;
  }

  const Risk& risk_;
  Model model_;
  Model trial_model_;
  Evaluation at_;
  Evaluation trial_;
  bool has_gradient_ = false;  // at the model, and not beyond it
  bool trial_has_gradient_ = false;
};

template <bool Accelerated>
class Ista : public Solver {
 public:
  Ista(const Problem& problem, const Model& start, const SolverSettings& /*settings*/)
      : risk_(problem.risk),
        method_(risk_, problem.penalty, column_metric(problem.risk, problem.risk.has_intercept),
                std::min(problem.risk.loss.traits.curvature_bound, 1.0), risk_.centred(start),
                Accelerated) {}

  bool advance() override { return method_.step() > 0; }
  const Model& model() const override { return risk_.model(); }
  Evidence evidence() const override { return {.evaluation = risk_.evaluation()}; }

 private:
  CentredRisk risk_;
  ProximalGradient method_;
};

// One proximal gradient step from the centre, with kappa at the risk's curvature, as QNing's
// authors advise. The step's own curvature is found by a line search.
class InnerIsta : public InnerMethod {
 public:
  InnerIsta(const Problem& problem, const Model& start, const SolverSettings& settings)
      : problem_(problem),
        kappa_(column_metric(problem.risk, false)),
        centre_(start),
        model_(start) {
    const double curvature = std::min(problem.risk.loss.traits.curvature_bound, 1.0);
    kappa_ =
        kappa_.times(curvature * largest_eigenvalue(problem.risk, kappa_, settings.seed) * 0.5);
    problem.risk.evaluate(model_, at_);
  }

  const Metric& weights() const override { return kappa_; }
  void set_centre(const Model& centre) override { centre_ = centre; }

  bool advance() override {
    problem_.risk.evaluate(centre_, at_centre_);
    for (int attempt = 0; attempt < 100; ++attempt) {
      const Metric metric = kappa_.times(1 + lipschitz_);
      model_ = proximal_step(problem_.penalty, metric, centre_, at_centre_.gradient);
      problem_.risk.evaluate(model_, at_);
      const Model move = model_ - centre_;
      const double dHd = 2 * (at_.excess - at_centre_.excess - at_centre_.gradient.dot(move));
      if (dHd <= metric.dot(move, move) + 100 * epsilon * at_centre_.excess) break;
      lipschitz_ *= 2;
    }
    return true;
  }

  const Model& model() const override { return model_; }
  Evidence evidence() const override { return {.evaluation = &at_}; }

 private:
  Problem problem_;
  Metric kappa_;
  double lipschitz_ = 1;  // as a multiple of kappa
  Model centre_;
  Model model_;
  Evaluation at_;
  Evaluation at_centre_;
};

}  // namespace fenchel::detail
