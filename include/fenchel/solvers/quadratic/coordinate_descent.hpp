// Minimises a quadratic model plus a penalty by cycling through its blocks, mostly the non-zero
// ones.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "fenchel/penalties/penalty.hpp"
#include "fenchel/solvers/common/restless.hpp"
#include "fenchel/solvers/quadratic/anderson.hpp"
#include "fenchel/solvers/quadratic/face_newton.hpp"
#include "fenchel/solvers/quadratic/orthant_descent.hpp"
#include "fenchel/solvers/quadratic/row_newton.hpp"
#include "fenchel/solvers/quadratic/semismooth_step.hpp"

namespace fenchel::detail {

class CoordinateDescent {
 public:
  CoordinateDescent(const Context& context, QuadraticModel& model, const Penalty& penalty)
      : context_(context),
        model_(model),
        penalty_(penalty),
        groups_(penalty.groups()),
        blocks_(groups_ ? std::ssize(*groups_) : model.features()),
        is_scalar_(penalty.is_separable() && model.outputs() == 1),
        stiffness_(Vector::Ones(blocks_ + 1)),
        changes_(Vector::Zero(blocks_)) {
    if (OrthantDescent::fits(model))
      norms_ = RunNorms::of(penalty, model.features(), model.outputs());
  }

  // Until a cycle moves only the share `reduction` as far as the first did, or the `budget` is
  // spent. `expects_face` says that an earlier model needed the exact step. Returns the cost.
  double run(double reduction, double budget, bool& expects_face) {
    double spent = 0;
    double since_face = expects_face ? infinity : 0;
    double target = 0;
    double last_change = infinity;
    bool settled = false;
    std::vector<Model> iterates;
    for (Index round = 0; spent < budget; ++round) {
      double change = cycle_all();
      if (round == 0) target = change * reduction * reduction + model_.noise();
      spent += cycle_cost_;
      if (change <= target || (settled && change <= 4 * target)) break;
      const double before = std::exchange(last_change, change);
      if (norms_) {
        const bool is_slow = change > rate_of_products * before;
        if (is_slow && spent < budget) spent += descend_by_products(target, budget - spent);
        settled = is_slow && norms_;
        continue;
      }
      spent += revisit_restless_blocks(target);
      if (change < quick_rate * before && !model_.has_entries() &&
          2 * std::ssize(active_) > blocks_)
        continue;
      random_.shuffle(active_);  // and then fixed, as extrapolation needs
      iterates.assign(1, model_.point());
      const double cost = cycle_cost_ * double(active_.size() + 1) / double(blocks_ + 1);
      const Index cycles = since_face == infinity ? 2 : 5;
      while (std::ssize(iterates) <= cycles && change > target) {
        change = cycle(active_);
        iterates.push_back(model_.point());
        spent += cost;
        since_face += cost;
      }
      settled = change <= target;
      if (settled) continue;
      if (penalty_.is_separable() && model_.has_entries()) {
        const FaceNewton face(model_, penalty_.terms);
        if (since_face >= cost::cholesky(face.size()) / 2 && face.size() <= 3000) {
          const Model slopes = model_.slopes();
          expects_face = keep_if_better(face.minimiser(context_, slopes), slopes);
          since_face = expects_face && round < 8 ? infinity : 0;
          spent += cost::cholesky(face.size());
          continue;
        }
        if (since_face == infinity) since_face = 0;
      }
      if (const auto newton = RowNewton::of(model_, penalty_)) {
        if (since_face >= newton->cost() / 2) {
          since_face = take(*newton) && round < 8 ? infinity : 0;
          spent += newton->cost();
          continue;
        }
      } else if (SemismoothStep newton(model_, penalty_);
                 !penalty_.is_separable() && since_face >= newton.cost()) {
        spent += newton.cost();
        since_face = 0;
        newton.take(context_);
        continue;
      }
      keep_if_better(on_face(extrapolate(context_, iterates, model_.curvature())), model_.slopes());
      spent += 2 * cost;
    }
    return spent;
  }

 private:
  // While shuffled cycles shrink the change this fast, they beat extrapolation, whose fixed order
  // takes twice the cycles on text. With a stored Hessian the exact step is better than either.
  static constexpr double quick_rate = 0.7;
  // `OrthantDescent` takes about three steps in the time of a cycle, and beats any slower rate.
  static constexpr double rate_of_products = 0.1;

  // Returns the cost. After a failure, cycles and extrapolation take over for good.
  double descend_by_products(double target, double budget) {
    const Model slopes = model_.slopes();
    OrthantDescent descent(model_, penalty_.terms, *norms_, slopes);
    const double cost = descent.run(context_, target, budget);
    if (!keep_if_better(descent.result(), slopes)) norms_.reset();
    return cost + cycle_cost_;
  }

  double cycle_all() {
    Indices all = all_indices(blocks_);
    random_.shuffle(all);
    const double change = cycle(all);
    active_.clear();
    for (Index b = 0; b < blocks_; ++b) {
      const auto is_used = [&](Index j) { return !model_.point().coef().row(j).isZero(0); };
      if (groups_ ? std::ranges::any_of((*groups_)[b], is_used) : is_used(b))
        active_.push_back(std::int32_t(b));
    }
    return change;
  }

  // Returns the cost.
  double revisit_restless_blocks(double target) {
    const auto cost = [&](Index b) { return groups_ ? 1 / double(blocks_) : model_.cost_share(b); };
    const auto visit = [&](Indices blocks) {
      random_.shuffle(blocks);
      cycle(blocks, false);
    };
    return cycle_cost_ * Restless{changes_, cost, visit, target}.settle(active_);
  }

  // Returns the sum of the squared steps, weighted by curvature.
  double cycle(const Indices& blocks, bool with_intercept = true) {
    double change = 0;
    context_.for_blocks({0, std::ssize(blocks)}, 16, 1, [&](Range part, Index) {
      for (Index e = part.begin; e < part.end; ++e) {
        const std::int32_t& b = blocks[e];
        if (!groups_ && e + 1 < std::ssize(blocks)) model_.prefetch(blocks[e + 1]);
        change += changes_[b] =
            is_scalar_ ? update_scalar(b)
                       : update_block(b, groups_ ? std::span((*groups_)[b]) : std::span(&b, 1));
      }
    });
    const auto intercept = std::int32_t(model_.features());
    return with_intercept && model_.has_intercept()
               ? change + update_block(blocks_, {&intercept, 1})
               : change;
  }

  double update_scalar(Index j) {
    const double curvature = model_.curvature()[j];
    const double old = model_.point().all()[j];
    double slope = 0;
    model_.slope(j, &slope);
    const double next = penalty_.terms[j].argmin(curvature * old - slope, curvature);
    if (next != old) model_.set_row(j, &next);
    return curvature * (next - old) * (next - old);
  }

  // A proximal gradient step. The block's stiffness rises until it covers the block's correlations.
  double update_block(Index block, std::span<const std::int32_t> rows) {
    const Index size = std::ssize(rows);
    const Index k = model_.outputs();
    if (scratch_.size() < 4 * size * k) scratch_.resize(4 * size * k);
    if (curvature_.size() < size) curvature_.resize(size);
    double* old = scratch_.data();
    double* slope = old + size * k;
    double* next = slope + size * k;
    double* after = next + size * k;
    const auto for_entries = [&](auto visit) {
      for (Index r = 0; r < size; ++r) {
        for (Index e = r * k; e < (r + 1) * k; ++e) visit(e, curvature_[r]);
      }
    };
    for (Index r = 0; r < size; ++r) {
      for (Index c = 0; c < k; ++c) old[r * k + c] = model_.point().rows()(rows[r], c);
      model_.slope(rows[r], slope + r * k);
    }
    for (int attempt = 0;; ++attempt) {
      for (Index r = 0; r < size; ++r)
        curvature_[r] = stiffness_[block] * model_.curvature()[rows[r]];
      for_entries([&](Index e, double curvature) { next[e] = curvature * old[e] - slope[e]; });
      if (block < blocks_) {
        penalty_.argmin_block(block, {next, size, k}, curvature_.data());
      } else {
        for_entries([&](Index e, double curvature) { next[e] /= curvature; });
      }
      double change = 0;
      for_entries([&](Index e, double curvature) {
        change += curvature * (next[e] - old[e]) * (next[e] - old[e]);
      });
      for (Index r = 0; r < size; ++r) model_.set_row(rows[r], next + r * k);
      if (change == 0 || (size == 1 && (k == 1 || model_.has_diagonal_rows()))) return change;
      for (Index r = 0; r < size; ++r) model_.slope(rows[r], after + r * k);
      double dHd = 0;
      for_entries(
          [&](Index e, double) { dHd += (after[e] - slope[e]) * (next[e] - old[e]) / change; });
      if (dHd > 1.2) stiffness_[block] = std::min(stiffness_[block] * dHd, double(size * k));
      if (!(dHd > 1.8) || attempt == 3) return change;
    }
  }

  // Coefficients that have come to rest at zero stay there, and under an l1 term none changes sign.
  Model on_face(Model candidate) const {
    if (penalty_.terms.l1.max() > 0)
      flat(candidate.coef()) = (flat(model_.point().coef()) * flat(candidate.coef()) <= 0)
                                   .select(0, flat(candidate.coef()));
    candidate.all() = (model_.point().all() == 0).select(0, candidate.all());
    penalty_.make_feasible(candidate.coef());
    return candidate;
  }

  // Returns whether the whole step helped.
  bool take(const RowNewton& newton) {
    const Model start = model_.point();
    const Model slopes = model_.slopes();
    const Model step = newton.step(context_, slopes);
    for (const double length : {1.0, 0.4, 0.1, 0.02}) {
      if (keep_if_better(newton.after(start, step, length), slopes)) return length == 1;
    }
    return false;
  }

  // `slopes` are those of the model's current point.
  bool keep_if_better(const Model& candidate, const Model& slopes) {
    if (!candidate.all().allFinite()) return false;
    const Model current = model_.point();
    const double penalty = penalty_.value(current.coef());
    model_.set_point(candidate);
    const double rise = (candidate - current).dot(slopes) / 2 +
                        (candidate - current).dot(model_.slopes()) / 2 +
                        (penalty_.value(candidate.coef()) - penalty);
    if (rise <= 8 * epsilon * penalty) return true;
    model_.set_point(current);
    return false;
  }

  const Context& context_;
  QuadraticModel& model_;
  const Penalty& penalty_;
  const Groups* groups_;
  Index blocks_;  // the intercept comes after them
  bool is_scalar_;
  double cycle_cost_ = model_.cycle_cost() + (is_scalar_ ? 0 : 80 * double(model_.features()));
  std::optional<RunNorms> norms_;  // if `OrthantDescent` can take over
  Vector stiffness_;
  Vector changes_;  // of each block, at its last update
  Indices active_;
  Random random_{0};
  Vector scratch_;
  Vector curvature_;
};

}  // namespace fenchel::detail
