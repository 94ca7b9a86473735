// The solvers `cd` and `prox-newton`: proximal Newton steps on a growing working set of features
// (Massias, Gramfort and Salmon 2018). Only the choice of the set needs the rest of X.
//
// They minimise a smooth risk plus any penalty. A step picks the features that are in use and those
// whose gradient most exceeds their penalty, and runs `ProximalNewton` on those alone.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <typeinfo>
#include <utility>

#include "fenchel/solvers/common/feature_choice.hpp"
#include "fenchel/solvers/newton/path_predictor.hpp"
#include "fenchel/solvers/newton/proximal_newton.hpp"
#include "fenchel/solvers/newton/screening.hpp"
#include "fenchel/solvers/newton/support_newton.hpp"
#include "fenchel/solvers/solver.hpp"

namespace fenchel::detail {

class WorkingSets : public Solver {
 public:
  WorkingSets(const Problem& problem, Model start, const SolverSettings& settings)
      : risk_(problem.risk),
        penalty_(&problem.penalty),
        settings_(settings),
        model_(std::move(start)) {
    cache_.expects_reuse = settings.is_path;
    cache_.most_cost = settings.budget / 2;
    risk_.evaluate(model_, at_);
    if (Screening::applies(problem)) screening_.emplace().remember(at_);
    if (settings.is_path && SupportNewton::applies(problem)) on_support_.emplace(risk_);
    if (is_narrow() || !penalty_->has_sparse_minimisers()) use_features(all_indices(risk_.p()));
    // On wide data a weak penalty lets in more features than there are samples, and coordinate
    // descent takes very long to drive them out. Coming down from a strong penalty avoids that.
    const double gauge = penalty_->gauge(read(at_.gradient.coef()), true);
    const bool is_cold = (flat(model_.coef()) == 0).all();
    if (is_cold && !uses_all() && risk_.n() < 2 * risk_.p() && gauge > weak_gauge)
      strength_ = gauge / first_gauge;
  }

  bool continue_with(const Penalty& penalty) override {
    if (typeid(penalty) != kind_ || !penalty.has_sparse_minimisers()) return false;
    penalty_ = &penalty;
    // One exact step would do all that a guess does, and at the same cost.
    if (!(uses_all() && risk_.loss.traits.quadratic))
      predictor_.record(model_, penalty.value(read(model_.coef())) / last_value_);
    is_evaluated_ = false;  // screening spoke for the old penalty alone
    watch_ = {};
    if (newton_) newton_->restart();
    share_of_tol_ = first_share;
    return true;
  }

  bool advance() override {
    if (uses_all()) predictor_.apply(problem(), features_, model_, at_);
    const bool moved =
        uses_all() ? newton_->step(*penalty_, model_, at_, final_target()) : solve_working_set();
    is_evaluated_ |= uses_all();
    if (settings_.is_path) last_value_ = penalty_->value(read(model_.coef()));
    const double gap = forecast()->gap;
    // The estimate has been met and the certificate may still disagree: aim lower next time.
    if (gap <= final_target()) share_of_tol_ *= 0.01;
    if (strength_ > 1) return true;
    return (moved || !uses_all()) && watch_.goes_on(moved ? decrement_of_step() : 0, excess());
  }

  void aim_at(double tol) override { settings_.tol = tol; }
  const Model& model() const override { return model_; }
  Evidence evidence() const override { return {.evaluation = is_evaluated_ ? &at_ : nullptr}; }
  std::optional<Forecast> forecast() const override {
    if (!uses_all()) return Forecast{working_gap_, excess(), working_gap_};
    return Forecast{newton_->estimated_gap(problem(), model_, at_) + free_error(), excess(),
                    newton_->decrement() / 10};
  }

 private:
  static constexpr double first_share = 0.5;  // of tol, since the gap is only estimated
  // A penalty this many times under the one that leaves no feature is weak. Coming down to it
  // starts at the second ratio, where a cold start is still quick.
  static constexpr double weak_gauge = 200;
  static constexpr double first_gauge = 20;
  static constexpr Index few_features = 20;        // their whole Hessian costs about one pass
  static constexpr double passes_of_choosing = 6;  // that growing sets add to a fit
  // Of the features: gathering them would save too little.
  static constexpr double nearly_all = 0.6;
  // A set may yet change, so its relative gap g is only brought down to this times g squared.
  static constexpr double forcing = 0.01;
  static constexpr double fair_part = 0.25;  // a set of this share mostly doubles again
  // A gradient within a tenth of its penalty soon passes it.
  static constexpr double look_ahead = 1.1;

  Problem problem() const { return {risk_, *penalty_}; }
  double excess() const { return problem().excess(model_, at_); }
  double final_target() const { return share_of_tol_ * settings_.tol * excess(); }
  bool uses_all() const { return newton_ && !columns_; }
  double decrement_of_step() const {
    return uses_all() ? newton_->decrement() : largest_decrement_;
  }

  double last_decrement() const {
    return was_on_support_ ? on_support_->decrement() : newton_->decrement();
  }

  // If all features together are cheap to model, choosing among them would only add passes.
  bool is_narrow() const {
    const bool has_one_matrix =
        settings_.is_path && risk_.loss.traits.quadratic && risk_.n() > risk_.p();
    const double cheap = risk_.X.shape().gains_from_fewer_columns() ? 2 : passes_of_choosing;
    return risk_.p() <= (has_one_matrix ? 10 : 1) * few_features ||
           (risk_.n() > 5 * risk_.p() && HessianSampler(risk_, 0).passes() < cheap);
  }

  // Along a free direction the gap is the error, of which the last step's size is the only sign.
  double free_error() const {
    const bool has_free = penalty_->terms.l1.min() == 0 && penalty_->terms.l2.min() == 0;
    return has_free ? last_decrement() / 100 : 0;
  }

  double room_for_columns() const { return risk_.X.shape().spare_bytes() / 2; }

  // Whether a set is no better than all the features. A large one is still worth gathering if its
  // columns are the only cheap way to a true Hessian.
  bool is_nearly_all(const Indices& features) const {
    const Shape& shape = risk_.X.shape();
    const double share = double(features.size()) / double(risk_.p());
    if (share <= fair_part) return false;
    const double hessians = HessianSampler(risk_, 0).passes() / cost::cheap_hessian_passes;
    // Columns that are too many to gather are read with their rows, and each set needs a new
    // matrix.
    const bool reads_all = !shape.has_column_views() && !shape.searches_for_columns() &&
                           shape.has_lines() &&
                           gathered_bytes(risk_.n(), std::ssize(features)) > room_for_columns();
    if (reads_all && hessians < 1) return true;
    if (share <= nearly_all) return false;
    return std::ssize(features) == risk_.p() || shape.has_column_views() || !shape.has_lines() ||
           shape.copy_bytes() > room_for_columns() || hessians < 2;
  }

  void use_features(Indices features) {
    newton_.reset();
    was_on_support_ = false;
    columns_.reset();
    features_ = std::move(features);
    if (std::ssize(features_) < risk_.p() || strength_ > 1)
      columns_.emplace(risk_, features_, room_for_columns(), risk_.samples.weights());
    cache_.grams.select(features_);
    newton_ =
        std::make_unique<ProximalNewton>(columns_ ? columns_->risk : risk_, cache_, settings_.seed);
  }

  // What the claims of features are measured against. Sparse columns go without, as their norms
  // would cost a pass.
  const PerItem& column_sizes() {
    if (!column_sizes_) {
      const bool known = risk_.knows_moments() || !penalty_->has_blocks();
      column_sizes_ = known ? column_metric(risk_, risk_.has_intercept).coef : PerItem(1);
    }
    return *column_sizes_;
  }

  // A set of a fiftieth of the features costs little beside a pass. On a path few join at a time.
  double least_growth() const {
    return settings_.is_path ? 100 : std::clamp(double(risk_.p()) / 50, 100.0, 1000.0);
  }

  // Features that are about to move join early, unless a new set costs as little as on most paths.
  double stretch() const {
    return settings_.is_path && !risk_.X.shape().searches_for_columns() ? 1 : look_ahead;
  }

  bool solve_working_set() {
    FeatureChoice choice = choose_features(problem(), model_, at_.gradient, column_sizes(), growth_,
                                           least_growth(), stretch() / strength_);
    if (is_nearly_all(choice.features) && strength_ == 1) {
      if (screening_) risk_.correlate(at_.slopes, at_.gradient);
      use_features(all_indices(risk_.p()));
      return newton_->step(*penalty_, model_, at_, final_target());
    }
    const Index before = choice.used;
    choice.is_complete |= growth_ < 1 && (settings_.is_path || newton_);  // few joined last time
    if (!newton_ || !still_serves(features_, choice.features)) {
      use_features(std::move(choice.features));
    }
    const auto penalty = penalty_->subset(features_, strength_);
    Model part = model_.gather(features_);
    Model gradient = std::exchange(at_.gradient, at_.gradient.gather(features_));

    if (!is_evaluated_ && screening_) columns_->risk.correlate(at_.slopes, at_.gradient);
    predictor_.apply({columns_->risk, *penalty}, features_, part, at_);
    const bool moved = minimise({columns_->risk, *penalty}, part, choice.is_complete);
    at_.gradient = std::move(gradient);
    part.scatter_to(model_, features_);
    // With the exact intercept, the slopes are a dual point as they are.
    if (risk_.has_intercept) model_.intercept() += fit_intercept(risk_, at_, 1e-29, 3);
    if (!screening_) risk_.correlate(at_.slopes, at_.gradient);
    is_evaluated_ =
        !screening_ || screening_->correlate(problem(), model_, at_,
                                             !choice.is_complete && !settings_.must_evaluate);

    const auto used = double((flat(part.coef()) != 0).count()) / double(risk_.k());
    growth_ = used - double(before) > 0.6 * double(std::ssize(features_) - before) ? 3 : 0.5;
    if (!choice.is_complete || strength_ > 1) working_gap_ = infinity;
    if (choice.is_complete) strength_ = std::max(1.0, strength_ / 3);
    return moved;
  }

  // Roughly if features are still waiting to join, and otherwise to the end.
  bool minimise(const Problem& part, Model& model, bool is_complete) {
    working_gap_ = newton_->estimated_gap(part, model, at_);
    const double excess = part.excess(model, at_);
    const double share = !is_complete        ? 0.1
                         : strength_ > 1     ? 1e-3
                         : settings_.is_path ? 0
                                             : forcing * working_gap_ / excess;
    const double target = std::max(share_of_tol_ * settings_.tol * excess, share * working_gap_);
    largest_decrement_ = 0;
    StepWatch watch;
    const double most_reads = risk_.context.reads() + 10 * double(risk_.X.shape().entries);
    const double most_work = risk_.context.work() + settings_.budget / 2;
    for (int step = 0; step < (is_complete ? 30 : 3); ++step) {
      was_on_support_ = on_support_ && on_support_->step(part, features_, model, at_);
      if (!was_on_support_ && !newton_->step(part.penalty, model, at_, target)) return step > 0;
      largest_decrement_ = std::max(largest_decrement_, last_decrement());
      working_gap_ = newton_->estimated_gap(part, model, at_) + free_error();
      if (working_gap_ <= target || risk_.context.reads() > most_reads ||
          risk_.context.work() > most_work || !watch.goes_on(last_decrement(), excess))
        break;
    }
    return true;
  }

  const Risk& risk_;
  const Penalty* penalty_;
  const std::type_info& kind_ = typeid(*penalty_);
  SolverSettings settings_;
  Model model_;
  Evaluation at_;
  bool is_evaluated_ = true;
  std::optional<Screening> screening_;
  std::optional<PerItem> column_sizes_;
  PathPredictor predictor_;
  double last_value_ = 0;  // of the penalty
  WorkingSetCache cache_;
  Indices features_;
  std::optional<ColumnSubset> columns_;
  std::unique_ptr<ProximalNewton> newton_;
  std::optional<SupportNewton> on_support_;
  bool was_on_support_ = false;  // the last step
  double growth_ = 0.5;
  double strength_ = 1;  // multiplies the penalty, for now
  double share_of_tol_ = first_share;
  double working_gap_ = infinity;
  double largest_decrement_ = 0;
  StepWatch watch_;
};

}  // namespace fenchel::detail
