// The method of multipliers for a non-smooth loss (Rockafellar 1976). It solves a series of smooth
// problems, with the breakpoint rounded off ever more sharply. Each is shifted by the last one's
// slopes, which are its dual variables, so the series ends at the exact loss well before the width
// is 0.
//
// With the loss as max over u of u z - conjugate(u), a round takes the last dual variables u0 and
// minimises the penalty plus the mean of max over u of u z - conjugate(u) - width (u - u0)^2 / 2.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "fenchel/solvers/solver.hpp"

namespace fenchel::detail {

class Multipliers : public Solver {
 public:
  // What one round leaves to the next.
  struct State {
    Matrix dual;
    double width = 0;
    double first_width = 0;
    double gap = 0;
    double excess = 0;
  };

  // With a `state` it goes on from there, and solves its rounds exactly.
  Multipliers(const Problem& problem, Model start, SolverSettings settings, MakeSolver make_inner,
              const State* state = nullptr)
      : risk_(problem.risk),
        penalty_(&problem.penalty),
        settings_(std::move(settings)),
        make_inner_(make_inner),
        model_(std::move(start)) {
    if (state) {
      state_ = *state;
      can_use_equalities_ = uses_equalities_ = false;
      return;
    }
    state_.dual = zeros(risk_.held_rows(), risk_.k());
    const Evaluation at = risk_.value_at(model_);
    // The width at which a typical sample is at the edge of the rounded part.
    const double slope = risk_.loss.traits.slope_bound;
    state_.width = (at.excess > 0 ? at.excess : 1) /
                   std::max(risk_.mean_square(at.slopes), 1e-6 * slope * slope);
    state_.first_width = state_.width;
    state_.gap = state_.excess = std::max(problem.excess(model_, at), 1e-300);
  }

  bool continue_with(const Penalty& penalty) override {
    penalty_ = &penalty;
    if (inner_) end_round();
    scores_ = Matrix();
    penalty.make_feasible(model_.coef());
    state_.width = std::min(state_.first_width, 30 * state_.width);
    state_.gap = 0.01 * state_.excess;
    forecast_ = infinity;
    plateau_ = Plateau();
    refusals_ = 0;
    return true;
  }

  // One step of the inner solver.
  bool advance() override {
    if (!inner_) begin_round();
    const bool moved = inner_->advance();
    model_ = inner_->model();
    const Evaluation& at = *inner_->evidence().evaluation;
    const Forecast inner = inner_->forecast().value_or(Forecast{0, 0, 0});
    const double margin = uses_equalities_ && (is_easy_ || !moved) ? repaired_margin : plain_margin;
    const double inner_gap = std::min(inner.gap, margin * std::pow(100, refusals_) * inner.error);
    measure(at);
    is_easy_ &= ++steps_ <= 4 + 2 * refusals_;
    forecast_ = state_.gap + inner_gap;
    // Each time that the forecast is met and the fit goes on, the certificate has refused it, and
    // only a more precise round can help.
    const double tolerated = settings_.tol * state_.excess;

    refusals_ = std::min(refusals_ + int(forecast_ < tolerated), 8);
    const double wanted = (refusals_ > 2 ? 1e-4 : 1.0) * std::max(state_.gap, 0.1 * tolerated);
    if (moved && steps_ < 100 &&
        (inner_gap > wanted || (state_.gap < 0.6 * tolerated && refusals_ <= 2)))
      return true;

    // The gap goes with the square of the width, and a width narrower than it needs holds too few
    // samples to repair the dual point with.
    const double most = steps_ <= 5 ? 0.12 : steps_ <= 15 ? 0.3 : 0.5;
    const double factor = std::max(most, std::min(std::sqrt(0.3 * tolerated / state_.gap), 0.7));
    end_round();
    if (inner_gap > wanted && inner_gap > tolerated) {
      state_.width =
          std::min(3 * state_.width, state_.first_width);  // that round was too sharp to solve
    } else if (state_.gap > 0.1 * tolerated) {
      state_.width = std::max(factor * state_.width, 1e-9 * state_.first_width);
    }
    return plateau_.idle_after(forecast_) < most_idle_rounds;
  }

  void aim_at(double tol) override {
    settings_.tol = tol;
    refusals_ = 0;
  }

  const Model& model() const override { return model_; }
  Evidence evidence() const override {
    return {.dual = inner_ ? &inner_->evidence().evaluation->slopes : &state_.dual,
            .wants_support_equalities = uses_equalities_};
  }
  std::optional<Forecast> forecast() const override { return Forecast{forecast_, state_.excess}; }

 protected:
  // How many times its error a round's gap may be. On an unscaled column the gap of the plain
  // slopes is far more, and erratic, but the certificate repairs them there.
  static constexpr double repaired_margin = 3;
  static constexpr double plain_margin = 1e4;
  // Enough for the width to come down over its whole range, of nine digits.
  static constexpr int most_idle_rounds = 30;

  // The proximal term width |u - dual|^2 / 2 on the dual variables is an offset of the scores.
  void begin_round() {
    uses_equalities_ = can_use_equalities_;
    scores_ = Matrix();
    loss_ = risk_.loss.smoothed(
        state_.width, std::clamp(0.3 * std::sqrt(state_.gap / state_.excess), 1e-6, 0.02));
    offsets_ = state_.width * state_.dual;
    if (risk_.samples.has_offset())
      risk_.samples.finish_scores({0, offsets_.rows()}, view(offsets_));
    samples_.emplace(risk_.samples, *loss_, Values(offsets_, risk_.k()));
    smooth_risk_.emplace(risk_.with(risk_.context, *samples_));
    SolverSettings settings = settings_;
    settings.tol = std::max(0.01 * settings_.tol, 0.01 * state_.gap / state_.excess);
    settings.is_near_optimum = true;
    settings.is_path = settings.has_successor = false;
    settings.must_evaluate = true;
    inner_ = make_inner_({*smooth_risk_, *penalty_}, model_, settings);
    steps_ = 0;
  }

  void end_round() {
    const Evaluation& at = *inner_->evidence().evaluation;
    scores_ = at.scores - state_.width * state_.dual;
    state_.dual = at.slopes;
    inner_.reset();
  }

  // The exact loss, and its share of the gap, at the inner solver's model and slopes.
  void measure(const Evaluation& at) {
    const auto sum = [&](bool against_slopes) {
      return risk_.mean([&](Range rows, ConstView y, View terms) {
        Matrix z(rows.size(), risk_.k());
        Matrix unused(rows.size(), risk_.k());
        flat(z) = flat(rows_of(at.scores, rows)) - state_.width * flat(rows_of(state_.dual, rows));
        against_slopes ? risk_.loss.fenchel_young(y, read(z), rows_of(at.slopes, rows), terms)
                       : risk_.loss.evaluate(y, read(z), terms, view(unused));
      });
    };
    state_.gap = sum(true);
    if (steps_ % 4 == 0)
      state_.excess = std::max(sum(false) + penalty_->value(read(model_.coef())), 1e-300);
  }

  const Risk& risk_;
  const Penalty* penalty_;
  SolverSettings settings_;
  MakeSolver make_inner_;
  Model model_;
  State state_;
  Matrix scores_;  // at the end of the last round
  double forecast_ = infinity;
  Plateau plateau_;
  int refusals_ = 0;
  // While rounds take a step or two, the samples lie so densely that Newton's model can be trusted.
  bool is_easy_ = true;

  // Whether the certificate can afford to repair the slopes, which saves solving each round
  // exactly.
  bool can_use_equalities_ = penalty_->is_separable() && HessianSampler(risk_, 0).passes() < 10;
  bool uses_equalities_ = can_use_equalities_;
  int steps_ = 0;

  std::unique_ptr<Loss> loss_;
  Matrix offsets_;
  std::optional<Samples> samples_;
  std::optional<Risk> smooth_risk_;
  std::unique_ptr<Solver> inner_;
};

}  // namespace fenchel::detail
