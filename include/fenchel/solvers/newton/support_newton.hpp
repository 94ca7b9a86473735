// Quasi-Newton steps on the support of a sparse model, for a path of Cox's loss on wide data. Its
// Hessian is known only by a bound, so each lambd takes many steps, and they have to be cheap: one
// inverse serves many steps and many lambds, while the support changes by a few features at a time.
//
// A step is that of an active-set method (Osborne, Presnell and Turlach 2000). Features whose slope
// exceeds their penalty join. A coefficient that reaches zero on the way stays there, and leaves.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "fenchel/hessian/support_inverse.hpp"
#include "fenchel/solvers/common/line_search.hpp"

namespace fenchel::detail {

class SupportNewton {
 public:
  static bool applies(const Problem& problem) {
    return problem.risk.loss.traits.couples_rows() && problem.risk.n() < problem.risk.p() &&
           problem.penalty.is_separable() && !problem.penalty.terms.is_bounded();
  }

  explicit SupportNewton(const Risk& all) : inverse_(all) {}

  // As `ProximalNewton::step`, on a working set with these `features`. After a failure that class
  // should take the step.
  bool step(const Problem& part, const Indices& features, Model& model, Evaluation& at) {
    if (!SupportInverse::can_read(part.risk) || failures_ > most_failures) return false;
    const bool moved = update_support(part, features, model, at) && move(part, model, at);
    failures_ = moved ? 0 : failures_ + 1;
    if (!moved) {
      waste_ = infinity;
      return false;
    }
    support_.resize(columns_.size());
    std::ranges::transform(columns_, support_.begin(), [&](Index j) { return features[j]; });
    return true;
  }

  double decrement() const { return decrement_; }

 private:
  static constexpr int most_failures = 5;  // in a row: the support is too large, or dependent
  // On a settled support, a fresh inverse makes the decrement fall faster than this at each step.
  static constexpr double slow_rate = 0.02;

  bool update_support(const Problem& part, const Indices& features, const Model& model,
                      const Evaluation& at) {
    const Terms& terms = part.penalty.terms;
    const auto is_used = [&](Index j) { return model.all()[j] != 0 || terms.l1[j] == 0; };
    Indices used = all_indices(part.risk.p());
    std::erase_if(used, [&](Index j) { return !is_used(j); });
    if (std::ssize(used) > inverse_.most()) return false;
    has_changed_ = false;
    // A new inverse is due once slow steps have cost as much as it would.
    if (waste_ > inverse_.rebuild_cost()) {
      Matrix h;
      part.risk.model_curvature(at, h);
      columns_ = used;
      waste_ = 0;
      if (!inverse_.rebuild(part.risk, h, columns_, terms.l2)) return false;
    } else {
      for (Index a = std::ssize(support_) - 1; a >= 0; --a) {
        const auto found = std::ranges::lower_bound(features, support_[a]);
        columns_[a] = std::int32_t(found - features.begin());
        if (found == features.end() || *found != support_[a] || !is_used(columns_[a])) remove(a);
      }
    }
    const Indices places = positions_in(columns_, part.risk.p());
    const auto add = [&](std::int32_t j) {
      if (!inverse_.add(part.risk, j, terms.l2[j])) return false;
      columns_.push_back(j);
      return has_changed_ = true;
    };
    return std::ranges::all_of(used, [&](auto j) { return places[j] >= 0 || add(j); }) &&
           std::ranges::all_of(joining(terms, model, at), add);
  }

  // The steepest. Their neighbours would mostly have to leave again.
  Indices joining(const Terms& terms, const Model& model, const Evaluation& at) const {
    const auto surplus = [&](Index j) { return std::abs(at.gradient.all()[j]) - terms.l1[j]; };
    Indices found = all_indices(model.features());
    std::erase_if(found, [&](Index j) {
      return model.all()[j] != 0 || terms.l1[j] == 0 || !(surplus(j) > 0);
    });
    std::ranges::stable_sort(found, std::greater(), surplus);
    found.resize(std::min(found.size(), 5 + columns_.size() / 16));
    return found;
  }

  bool move(const Problem& part, Model& model, Evaluation& at) {
    const Terms& terms = part.penalty.terms;
    Model trial = along_face(terms, model, at);
    const double promised = part.penalty.value(read(model.coef())) -
                            part.penalty.value(read(trial.coef())) - at.gradient.dot(trial - model);
    if (!search_line(part.risk, part.penalty, {model, at, part.excess(model, at)},
                     {promised, decrement_}, trial, trial_))
      return false;
    const Vector step = trial.all()(columns_) - model.all()(columns_);
    Vector change = trial_.gradient.all()(columns_) - at.gradient.all()(columns_);
    for (Index a = 0; a < step.size(); ++a) change[a] += terms.l2[columns_[a]] * step[a];
    // The step of a feature that has left would spoil what the others show.
    if ((trial.all() != model.all()).count() == (step.array() != 0).count())
      inverse_.learn(step, change);
    const double cost = 2 * part.risk.pass_cost() + 0.4 * double(step.size() * step.size());
    part.risk.context.count_work(cost - 2 * part.risk.pass_cost());
    if (!has_changed_ && decrement_ > slow_rate * previous_) waste_ += cost;
    previous_ = decrement_;
    model = std::move(trial);
    std::swap(at, trial_);
    return true;
  }

  // Follows the quasi-Newton direction, which is corrected for each feature that leaves.
  Model along_face(const Terms& terms, const Model& model, const Evaluation& at) {
    const auto sign = [&](Index j) {
      return std::copysign(1.0, model.all()[j] != 0 ? model.all()[j] : -at.gradient.all()[j]);
    };
    const auto slope = [&](Index j) {
      return at.gradient.all()[j] + terms.l1[j] * sign(j) + terms.l2[j] * model.all()[j];
    };
    Vector direction = inverse_.times(
        Vector::NullaryExpr(inverse_.size(), [&](Index a) { return -slope(columns_[a]); }));
    Model point = model;
    while (true) {
      double length = 1;
      Index blocked = -1;
      for (Index a = 0; a < direction.size(); ++a) {
        const Index j = columns_[a];
        if (terms.l1[j] == 0 || direction[a] * sign(j) >= 0) continue;
        const double room = std::abs(point.all()[j] / direction[a]);
        if (room < length) std::tie(length, blocked) = std::pair(room, a);
      }
      point.all()(columns_) += length * direction.array();
      if (blocked < 0) break;
      point.all()[columns_[blocked]] = 0;
      const Vector response = inverse_.column(blocked);
      direction = (1 - length) * (direction - direction[blocked] / response[blocked] * response);
      direction[blocked] = direction[direction.size() - 1];
      direction.conservativeResize(direction.size() - 1);
      remove(blocked);
    }
    decrement_ = 0;
    for (Index j = 0; j < model.features(); ++j)
      decrement_ -= slope(j) * (point.all()[j] - model.all()[j]);
    return point;
  }

  void remove(Index place) {
    inverse_.remove(place);
    columns_[place] = columns_.back();
    columns_.pop_back();
    has_changed_ = true;
  }

  SupportInverse inverse_;
  Indices support_;  // the features of the inverse, in its order
  Indices columns_;  // their places in the working set
  Evaluation trial_;
  double decrement_ = infinity;
  double previous_ = infinity;
  double waste_ = infinity;
  bool has_changed_ = false;
  int failures_ = 0;
};

}  // namespace fenchel::detail
