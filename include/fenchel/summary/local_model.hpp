// The quadratic model of a problem about given coefficients, on the features that can move.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "fenchel/risk/problem.hpp"
#include "fenchel/summary/inverse_hessian.hpp"

namespace fenchel::detail {

// The rows of a model that `subtract_first_class` changes.
inline Indices rows_without_a_level(const Problem& problem) {
  const Risk& risk = problem.risk;
  if (!risk.loss.traits.couples_outputs) return {};
  Indices rows = problem.penalty.free_directions(risk.p()).features;
  std::erase_if(rows, [&](Index j) {
    return problem.penalty.terms.lower[j] > -infinity || problem.penalty.terms.upper[j] < infinity;
  });
  if (risk.has_intercept) rows.push_back(std::int32_t(risk.p()));
  return rows;
}

// It takes and gives variables by their places in the whole model.
class LocalModel {
 public:
  // The `settled` variables are known to be at their optimum.
  LocalModel(const Problem& problem, const Mask& settled)
      : k_(problem.risk.k()),
        features_(moving_features(settled)),
        places_(positions_in(features_, problem.risk.p() + 1)),
        ridge_(problem.penalty.terms.l2.subset(features_)),
        held_(Mask::Zero((std::ssize(features_) + 1) * k_)),
        columns_(problem.risk, features_),
        risk(columns_.risk) {
    places_.back() = std::int32_t(risk.p());
    for (Index e = 0; e < settled.size(); ++e) {
      if (place(e) >= 0) held_[place(e)] = settled[e];
    }
    for (const Index j : rows_without_a_level(problem)) free_.push_back(places_[j]);
  }

  std::unique_ptr<InverseHessian> inverse(const Derivatives& at) const {
    if (has_coupled_hessian(risk))
      return std::make_unique<CoupledInverse>(risk, at, ridge_, free_, held_);
    return std::make_unique<SeparateInverse>(risk, at.curvature, ridge_);
  }

  Mask undetermined(const InverseHessian& inverse) const {
    return Mask::NullaryExpr(std::ssize(places_) * k_, [&](Index e) {
      return place(e) >= 0 && !held_[place(e)] && inverse.undetermined[place(e)];
    });
  }

  // The inverse's columns for these variables, none of which is settled.
  Matrix columns(const InverseHessian& inverse, const Indices& variables) const {
    Matrix units = zeros(held_.size(), std::ssize(variables));
    for (Index t = 0; t < units.cols(); ++t) units(place(variables[t]), t) = 1;
    if (units.cols() > 0) inverse.solve(units);
    return units;
  }

  // The variable's row in those columns, or a negative number.
  Index place(Index variable) const { return places_[variable / k_] * k_ + variable % k_; }
  bool has_ridge() const { return ridge_.max() > 0; }
  // Whether nothing but the data could determine more features than there are rows.
  bool is_too_wide() const { return (ridge_.all(risk.p()).array() == 0).count() >= risk.n(); }

 private:
  Indices moving_features(const Mask& settled) const {
    Indices features = all_indices(settled.size() / k_ - 1);
    std::erase_if(features, [&](Index j) { return settled.segment(j * k_, k_).all(); });
    if (features.empty()) features.push_back(0);  // a matrix needs a column, and one does no harm
    return features;
  }

  Index k_;
  Indices features_;
  Indices places_;
  PerItem ridge_;
  Mask held_;
  Indices free_;
  ColumnSubset columns_;

 public:
  const Risk& risk;
};

}  // namespace fenchel::detail
