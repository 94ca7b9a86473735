// The duality gap: a proven bound on the distance from a model's objective to the optimum.
// docs/certificates.md has the mathematics.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "fenchel/certificate/constraints.hpp"
#include "fenchel/certificate/rounding.hpp"
#include "fenchel/problem.hpp"

namespace fenchel {

struct Certificate {
  double objective = infinity;
  double gap = infinity;
  double relative_gap = infinity;
  double excess = infinity;  // the objective less the loss's floor
  double allowance = 0;      // the part of the gap that is for rounding
  bool is_rounding = false;  // no more work can make the gap much smaller
  bool is_at_floor = false;  // the objective is next to the least that the loss can be
  bool is_fresh = false;     // the model's own dual point was tried, and not only earlier ones
};

enum class Effort : std::uint8_t {
  quick,     // no pass over X
  normal,    // whatever it takes to make one dual point feasible
  thorough,  // a second one, for columns of extreme scale
};

// What a solver already knows of its model. Either may be missing.
struct Evidence {
  const Evaluation* evaluation = nullptr;
  const Matrix* dual = nullptr;  // in the loss's domain; by default, the slopes
  bool wants_pins =
      false;  // the dual point is rough, and worth moving to where the support calls for
};

class Certifier {
 public:
  // `null_excess` is the best objective without features, less the floor.
  Certifier(const Problem& problem, double null_excess)
      : problem_(problem),
        risk_(problem.risk),
        rounding_(risk_),
        free_(problem.penalty.free_directions(risk_.p())),
        least_scale_(1e-6 * null_excess) {
    if (problem.penalty.terms.is_bounded()) {
      Model nearest = risk_.zero_model();
      problem.penalty.make_feasible(nearest.coef());
      floor_ = least_penalty_ = problem.penalty.value(read(nearest.coef()));
    }
    if (risk_.loss.traits.target != Target::count) return;
    floor_ += risk_.for_samples([&](Range rows, ConstView y, View block) {
      flat(block) = flat(y).unaryExpr([&](double target) { return risk_.loss.floor(target); });
      return risk_.samples.weighted_sum(rows, block);
    });
  }

  // The model must be feasible. Every dual point bounds the optimum for good, so the best is kept.
  Certificate check(const Model& model, Evidence known, Effort effort) {
    if (!known.evaluation && !known.dual) {
      risk_.evaluate(model, own_);
      known.evaluation = &own_;
    }
    const Matrix& dual = known.dual ? *known.dual : known.evaluation->slopes;
    Constraints constraints(problem_, free_, model);
    std::optional<double> gap;
    if (known.wants_pins) {
      Constraints pinned = constraints;
      pinned.pin_support();
      gap = gap_from(model, known, pinned, effort);
    }
    if (!gap) gap = gap_from(model, known, constraints, effort);
    if (!known.evaluation) {
      risk_.evaluate(model, own_);
      known = {&own_, nullptr};
    }
    const Evaluation& at = *known.evaluation;
    const double slope_size = std::sqrt(risk_.mean_square(at.slopes));
    if (effort == Effort::thorough &&
        constraints.pin_huge_columns(at.gradient, std::sqrt(risk_.mean_square(dual)))) {
      gap = std::min(gap.value_or(infinity),
                     gap_from(model, known, constraints, effort).value_or(infinity));
    }
    const double excess = problem_.excess(model, at) - least_penalty_;
    if (!std::isfinite(excess)) return {};
    const double allowance = rounding_.at(model, slope_size, excess + least_penalty_);
    const double computed = std::max(
        is_lipschitzed_ && gap ? *gap : std::min(excess - lower_bound_, gap.value_or(infinity)),
        0.0);
    lower_bound_ = std::max(lower_bound_, excess - computed - allowance);
    Certificate result = conclude(excess, computed, allowance);
    result.is_fresh = gap.has_value() || effort != Effort::quick;
    return result;
  }

  // An earlier certificate, given all that has been proved since.
  Certificate improved(const Certificate& earlier) const {
    const double computed = std::max(earlier.excess - lower_bound_, 0.0);
    if (!(computed + earlier.allowance < earlier.gap)) return earlier;
    return conclude(earlier.excess, computed, earlier.allowance);
  }

  // For a penalty that is a norm. The optimum has no more penalty than the model's whole excess,
  // and within that bound the conjugate is finite everywhere: the dual point need not shrink.
  void use_lipschitzing() { is_lipschitzed_ = true; }

  double scale_at(double excess) const { return std::max(excess, least_scale_); }

 private:
  Certificate conclude(double excess, double computed, double allowance) const {
    const double gap = computed + allowance;
    return {.objective = excess + floor_,
            .gap = gap,
            .relative_gap = excess <= allowance ? 0 : gap / scale_at(excess),
            .excess = excess,
            .allowance = allowance,
            .is_rounding = computed <= allowance,
            .is_at_floor = excess <= least_scale_};
  }

  // Makes the dual point feasible and returns its gap. Evaluates the model on the way if need be.
  std::optional<double> gap_from(const Model& model, Evidence& known, Constraints& constraints,
                                 Effort effort) {
    const Matrix* u = known.dual ? known.dual : &known.evaluation->slopes;
    Model v = known.dual ? Model() : known.evaluation->gradient;
    for (int round = 0; round < 20; ++round) {
      if (v.empty() || round > 0 || !constraints.hold(*u, v)) {
        if (effort == Effort::quick) break;
        if (!constraints.is_empty()) {
          if (u != &moved_) moved_ = *u;
          u = &moved_;
          if (!constraints.enforce(moved_)) break;
        }
        correlate(model, known, *u, v);
      }
      v.all() = -v.all();
      if (constraints.add_violated(read(v.coef()))) continue;
      constraints.settle(v.coef());
      return gap_at(model, *known.evaluation, *u, read(v.coef()));
    }
    return std::nullopt;
  }

  void correlate(const Model& model, Evidence& known, const Matrix& u, Model& correlation) {
    if (known.evaluation) {
      risk_.correlate(u, correlation);
      return;
    }
    risk_.evaluate(model, own_, &u);
    known.evaluation = &own_;
    correlation = own_.gradient;
  }

  // Shrinks (u, v) into the domain of the penalty's conjugate. Under a faint ridge it is better to
  // shrink as if there were none, so both are tried.
  double gap_at(const Model& model, const Evaluation& at, const Matrix& u, ConstView v) const {
    const Penalty& penalty = problem_.penalty;
    const double scale = 1 / std::max(1.0, penalty.gauge(v, false));
    if (is_lipschitzed_) {
      const double conjugate = problem_.excess(model, at) * (1 / scale - 1);
      return loss_gap(at, u, 1) + penalty.value(model.coef()) + conjugate -
             (flat(v) * flat(model.coef())).sum();
    }
    double gap = penalty.fenchel_young(model.coef(), v, scale) + loss_gap(at, u, scale);
    if (penalty.terms.l2.max() > 0) {
      const double shrunk = 1 / std::max(1.0, penalty.gauge(v, true));
      const double part =
          shrunk < scale ? penalty.fenchel_young(model.coef(), v, shrunk) : infinity;
      if (!(part >= gap)) gap = std::fmin(gap, part + loss_gap(at, u, shrunk));
    }
    return std::isnan(gap) ? infinity : gap;
  }

  double loss_gap(const Evaluation& at, const Matrix& u, double scale) const {
    if (&u == &at.slopes && scale == 1) return 0;
    return risk_.for_samples([&](Range rows, ConstView y, View terms) {
      Matrix scaled(rows.size(), risk_.k());
      flat(scaled) = scale * flat(rows_of(u, rows));
      risk_.loss.clip(y, view(scaled));  // a solver's dual variables may overstep by rounding
      risk_.loss.fenchel_young(y, rows_of(at.scores, rows), read(scaled), terms);
      return risk_.samples.weighted_sum(rows, terms);
    });
  }

  Problem problem_;
  const Risk& risk_;
  RoundingAllowance rounding_;
  FreeDirections free_;
  double least_scale_;
  double least_penalty_ = 0;  // not 0 if the bounds exclude 0
  double floor_ = 0;
  double lower_bound_ = 0;  // on the optimum less the floor; u = 0 proves this much
  bool is_lipschitzed_ = false;
  Evaluation own_;
  Matrix moved_;
};

}  // namespace fenchel
