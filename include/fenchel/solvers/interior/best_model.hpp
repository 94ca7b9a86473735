// Turns interior points into models that are feasible and have exact zeros, and keeps the best.
#pragma once

#include <algorithm>
#include <utility>

#include "fenchel/risk/problem.hpp"
#include "fenchel/solvers/interior/interior_set.hpp"

namespace fenchel::detail {

class BestModel {
 public:
  BestModel(const Problem& problem, Model start) : problem_(problem) {
    keep_if_better(std::move(start), 0);
  }

  const Model& model() const { return model_; }
  double excess() const { return excess_; }

  // It has to win by the `handicap`.
  void offer_dense(Model point, double handicap) {
    problem_.penalty.make_feasible(point.coef());
    keep_if_better(std::move(point), handicap);
  }

  // A proximal step from the barriers' own `slope` lands on the zeros, and moves the other
  // coefficients by about the complementarity.
  void offer_sparse(Model point, const Array& slope, const PerItem& metric) {
    const Risk& risk = problem_.risk;
    const Matrix before = point.coef();
    metric.scale(point.coef());
    flat(point.coef()) += slope;
    problem_.penalty.argmin(point.coef(), metric);
    // A cone's slope points aside by the root of the complementarity, so there only the zeros are
    // taken.
    if (problem_.penalty.structure(0, 0)->is_round())
      flat(point.coef()) = (flat(point.coef()) == 0).select(0, flat(before));
    problem_.penalty.make_feasible(point.coef());
    for (Index c = 0; c < risk.k() && risk.has_intercept; ++c)
      point.intercept()[c] += risk.moments().mean.dot(before.col(c) - point.coef().col(c));
    keep_if_better(std::move(point), 0);
  }

 private:
  void keep_if_better(Model model, double handicap) {
    const double excess = problem_.excess(model);
    if (!model_.empty() && !(excess + handicap < excess_)) return;
    excess_ = std::max(excess, 1e-300);
    model_ = std::move(model);
  }

  Problem problem_;
  Model model_;
  double excess_ = infinity;
};

}  // namespace fenchel::detail
