// A primal-dual interior-point method with the predictor and corrector of Mehrotra (1992). Each
// step factors a matrix, but it takes a few dozen whatever the conditioning, the loss or the
// penalty.
//
// Every non-smooth part of the problem is a support function or a constraint of a convex set:
//   a piecewise loss   is the maximum of u (z - y) - width u^2 / 2 over u in an interval,
//   a norm of A w      is the maximum of v' A w over v in the dual norm's ball, and
//   a bound or a ball  holds w itself.
// A loss with a tube is the sum of two such pieces, one for each side.
// So the problem is the saddle point, minimal in (w, b) and maximal in (u, v), of
//   sum_i s_i (u_i (z_i - y_i) - width u_i^2 / 2) + v' A w + ridge(w),   with z = X w + b.
// A smooth loss takes the place of the first sum as it is. At the optimum
//   [X 1]' S u + A' v + ridge'(w) = 0,
// and each slack to the edge of a set times its multiplier is 0. The method asks for products of mu
// instead, and takes Newton steps as mu falls. Eliminating the slacks and the multipliers leaves
//   ([X 1]' S H [X 1] + P) d = r,
// where H and P are the barriers' curvatures (`NewtonSystem`). The predictor solves it for mu = 0,
// and the corrector for a mu that is lower the further the predictor got.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "fenchel/hessian/newton_system.hpp"
#include "fenchel/solvers/common/line_search.hpp"
#include "fenchel/solvers/common/metric.hpp"
#include "fenchel/solvers/interior/best_model.hpp"
#include "fenchel/solvers/interior/penalty_barriers.hpp"
#include "fenchel/solvers/solver.hpp"

namespace fenchel::detail {

class InteriorPoint : public Solver {
 public:
  static bool takes(const Problem& problem) {
    const LossTraits& loss = problem.risk.loss.traits;
    return (loss.smooth || loss.piecewise) && !loss.couples_rows() &&
           problem.penalty.structure(0, 0) && problem.risk.X.lines();
  }
  // Whether its arrays over the samples and the features fit in memory beside its factor.
  static bool is_lean(const Risk& risk) {
    return array_bytes(risk) < risk.X.shape().factor_bytes();
  }
  static double bytes_of(const Risk& risk) {
    const auto side = double(std::min(risk.n(), risk.p()) * risk.k());
    return std::min(32 * side * side, risk.X.shape().factor_bytes()) + array_bytes(risk);
  }
  // Of a whole fit, in the units of `cost`.
  static double cost_of(const Problem& problem) { return usual_steps * plan_for(problem, {}).cost; }

  // `room` is the memory for its factor, where X is a part of a larger matrix.
  InteriorPoint(const Problem& problem, Model start, const SolverSettings& settings,
                std::optional<double> room = {})
      : risk_(problem.risk),
        penalty_(problem.penalty),
        tol_(settings.tol),
        zeros_tol_(settings.zeros_tol),
        system_(risk_, plan_for(problem, room)),
        curvature_{risk_, {}, {}},
        point_(std::move(start)),
        best_(problem, point_) {
    at_ = risk_.value_at(point_);
    excess_ = best_.excess();
    const Metric squares = column_metric(risk_, risk_.has_intercept);
    sizes_ = risk_.zero_model();
    sizes_.all() = 1;
    squares.coef.scale(sizes_.coef());
    measure_curvature();

    const double complementarity =
        excess_ / double((risk_.n() * risk_.loss.traits.piecewise + risk_.p()) * risk_.k());
    penalties_.emplace(penalty_, read(point_.coef()),
                       (complementarity / (typical_curvature_ * flat(sizes_.coef()))).sqrt(),
                       complementarity);
    for (auto& part : penalties_->parts) barriers_.push_back(&part.barrier);
    if (risk_.loss.traits.piecewise) add_loss_barrier(complementarity);
    for (const Barrier* barrier : barriers_) pairs_ += barrier->pairs;
  }

  bool advance() override {
    if (best_.excess() < 1e-200)
      return false;  // an exact fit leaves no scale for the complementarity
    linearise();
    const double before = complementarity(0);
    find_direction(0, false, system_.is_factored() ? 1e-6 : 1e-3);
    const bool is_near = before < 1e3 * std::max(tol_, zeros_tol_) * excess_;
    if (is_near) offer_sparse_model(1);
    // The further the predictor gets, the lower the corrector aims, but not below what a smooth
    // loss was last seen to stray from its model.
    const double hoped =
        std::pow(complementarity(std::min(1.0, 1 / inverse_step_bound())) / (before + 1e-300), 3);
    const double target =
        std::max(std::clamp(hoped, 1e-3, 1.0) * before, std::min(misfit_, before));
    find_direction(target / std::max(pairs_, 1.0), true, system_.is_factored() ? 1e-14 : 1e-8);
    const double length = shortened(std::min(1.0, to_boundary / inverse_step_bound()));
    const bool moves = length > 0 && step_.all().allFinite();
    if (moves) move(length);
    const double previous =
        std::exchange(error_, complementarity(0) + misfit_ + (1 - length) * (1 - length) * dHd_);
    idle_steps_ =
        moves && error_ < 0.95 * previous && error_ > 1e-15 * excess_ ? 0 : idle_steps_ + 1;
    if (moves) offer_sparse_model(0);
    // Exact zeros are worth a few more steps, but not the certificate.
    if (idle_steps_ > 0 || error_ < 1e-3 * tol_ * excess_ || !is_near)
      best_.offer_dense(point_, 0.3 * std::max(tol_, zeros_tol_) * excess_);
    return moves && idle_steps_ < (error_ < 1e-10 * excess_ ? 2 : 15);
  }

  void aim_at(double tol) override { tol_ = tol; }
  const Model& model() const override { return best_.model(); }
  Evidence evidence() const override { return {.dual = &at_.slopes}; }
  std::optional<Forecast> forecast() const override {
    return Forecast{error_ + std::max(best_.excess() - excess_, 0.0),
                    std::fmin(excess_, best_.excess())};
  }

 private:
  static constexpr double usual_steps = 16;
  static constexpr double to_boundary = 0.99;     // of the way: the slacks have to stay positive
  static constexpr double bytes_per_entry = 300;  // the slacks, multipliers and steps of each

  static double array_bytes(const Risk& risk) {
    return bytes_per_entry * double((risk.n() * pieces(risk) + risk.p()) * risk.k());
  }
  static Index pieces(const Risk& risk) { return risk.loss.traits.tube > 0 ? 2 : 1; }
  static NewtonPlan plan_for(const Problem& problem, std::optional<double> room) {
    return {problem.risk, problem.penalty, room.value_or(problem.risk.X.shape().factor_bytes())};
  }

  // The loss's barrier has all the entries of one piece, and then those of the other.
  Array by_piece(const Array& values, double shift = 0) const {
    if (pieces(risk_) == 1) return values;
    return (Array(2 * values.size()) << values - shift, values + shift).finished();
  }
  Matrix sum_of_pieces(const Array& values) const {
    Matrix sum = ConstView(values.data(), risk_.n(), risk_.k());
    if (pieces(risk_) == 2) flat(sum) += values.tail(sum.size());
    return sum;
  }

  Array residuals() const {
    const Array errors = flat(read(risk_.by_sample(
        [&](Range rows, ConstView y, View e) { e = rows_of(at_.scores, rows) - y; })));
    return by_piece(errors, risk_.loss.traits.tube);
  }

  void add_loss_barrier(double complementarity) {
    const auto end = [&](double beyond) -> Array {
      return flat(read(risk_.by_sample([&](Range, ConstView y, View u) {
        u.setConstant(beyond);
        risk_.loss.clip(y, u);
      })));
    };
    Array lower = by_piece(end(-infinity));
    Array upper = by_piece(end(infinity));
    if (pieces(risk_) == 2) lower.head(at_.slopes.size()) = upper.tail(at_.slopes.size()) = 0;
    const auto n = double(risk_.n());
    const double width = 1 / risk_.loss.traits.curvature_bound;
    const Array margin = ((upper - lower) / 2).min(std::sqrt(complementarity * n / width));
    const Array start = by_piece(flat(at_.slopes)).max(lower + margin).min(upper - margin);
    const auto pairs = double((lower > -infinity).count() + (upper < infinity).count());
    loss_.emplace(
        std::make_unique<Box>(lower, upper, start, residuals(), width, complementarity * n), false,
        pairs, 1 / n);
    barriers_.push_back(&*loss_);
  }

  double complementarity(double length) const {
    double total = 0;
    for (const Barrier* barrier : barriers_) total += barrier->complementarity(length);
    return std::max(total, 0.0);
  }

  double inverse_step_bound() const {
    double most = 1e-9;
    for (const Barrier* barrier : barriers_) most = std::max(most, barrier->inverse_step_bound());
    return most;
  }

  // Of a parabola with the objective's height and the loss's slope.
  void measure_curvature() {
    const double bound = risk_.loss.traits.smooth ? 1e-70 : risk_.loss.traits.slope_bound;
    typical_curvature_ = std::max(risk_.mean_square(at_.slopes), 1e-6 * bound * bound) / excess_;
  }

  void linearise() {
    measure_curvature();
    if (loss_) {
      loss_->linearise(residuals());
      curvature_.diagonal = sum_of_pieces(loss_->curvature().diagonal);
    } else {
      risk_.model_curvature(at_, curvature_.diagonal);
      if (!curvature_.is_diagonal()) curvature_.slopes = at_.slopes;
      risk_.correlate(at_.slopes, at_.gradient);
    }
    Model floor = sizes_;
    floor.all() *= 1e-9 * typical_curvature_;
    floor.intercept() *= 100;
    system_.factor(curvature_, penalties_->linearise(flat(point_.coef())), floor);
  }

  // Finds Newton's step towards this complementarity in each pair.
  void find_direction(double target, bool corrected, double reduction) {
    const auto next_slope = [&](Barrier& barrier) { return barrier.next_slope(target, corrected); };
    if (loss_) risk_.correlate(sum_of_pieces(next_slope(*loss_)), at_.gradient);
    Model right = at_.gradient;
    flat(right.coef()) += penalties_->slope(flat(point_.coef()), next_slope);
    right.all() *= -1;
    step_ = system_.solve(right, reduction);
    dHd_ = step_.dot(right);

    score_step_ = risk_.moves_of(step_);
    if (loss_) loss_->set_direction(by_piece(flat(score_step_)));
    for (auto& part : penalties_->parts) part.barrier.set_direction(part.of(flat(step_.coef())));
  }

  // A smooth loss may bend more along the step than its model says.
  double shortened(double length) {
    if (loss_ || risk_.loss.traits.quadratic) return length;
    const Matrix far = at_.scores + score_step_;
    const double slope = at_.gradient.dot(step_);
    const double modelled = risk_.mean([&](Range rows, ConstView y, View block) {
      block = rows_of(score_step_, rows);
      curvature_.apply(rows, y, block);
      flat(block) *= flat(rows_of(score_step_, rows));
    });
    for (; length > 1e-12; length /= 2) {
      const double bent =
          excess_between(risk_, at_.scores, far, length) - at_.excess - length * slope;
      misfit_ = std::abs(bent - length * length * modelled / 2);
      if (bent <= 0.9 * length * dHd_ + 100 * epsilon * at_.excess) return length;
    }
    return 0;
  }

  void move(double length) {
    point_.all() += length * step_.all();
    flat(at_.scores) += length * flat(score_step_);
    for (Barrier* barrier : barriers_) barrier->move(length);
    risk_.evaluate_scores(at_);
    if (loss_) at_.slopes = sum_of_pieces(loss_->slope());
    excess_ = std::max(Problem{risk_, penalty_}.excess(point_, at_), 1e-300);
  }

  // At this `length` along the step that was aimed at.
  void offer_sparse_model(double length) {
    Model point = point_;
    point.all() += length * step_.all();
    const Array w = flat(point.coef());
    const Array slope =
        penalties_->slope(w, [&](Barrier& barrier) { return barrier.slope_after(length); });
    // At this curvature, the penalty's slope moves a coefficient by about its own size.
    const double stiffness =
        ((slope * w).abs().sum() + 0.1 * excess_) / (flat(sizes_.coef()) * w.square()).sum();
    const Vector metric = sizes_.coef().col(0) * std::min(stiffness, 1e3 * typical_curvature_);
    best_.offer_sparse(std::move(point), slope, PerItem(metric));
  }

  const Risk& risk_;
  const Penalty& penalty_;
  double tol_;
  double zeros_tol_;

  NewtonSystem system_;
  LossCurvature curvature_;
  std::optional<PenaltyBarriers> penalties_;
  std::optional<Barrier> loss_;  // for a piecewise loss; a smooth one takes Newton steps as it is
  std::vector<Barrier*> barriers_;
  double pairs_ = 0;
  Model sizes_;  // the columns' mean squares
  double typical_curvature_;
  Model point_;
  BestModel best_;
  Evaluation at_;
  Model step_;
  Matrix score_step_;
  double dHd_ = 0;     // the curvature along the step
  double misfit_ = 0;  // how far a smooth loss strayed from its model along the last step
  double excess_;

  double error_ = infinity;
  int idle_steps_ = 0;
};

}  // namespace fenchel::detail
