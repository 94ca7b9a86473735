// How nearly some columns of X, and the intercept, depend on each other.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "fenchel/core/random.hpp"
#include "fenchel/hessian/exact_hessian.hpp"
#include "fenchel/risk/column_subset.hpp"

namespace fenchel::detail {

struct Dependence {
  // False if there are too many columns to factor. They then count as far from each other.
  bool is_known = false;
  // A column for each exact dependence, with a row for each chosen feature and the intercept.
  Matrix null_basis;
  Indices empty;  // the features that are zero in every row that has weight
  // The least singular value of the columns at unit length, exact dependences aside.
  double distance = 1;
  Indices nearest;  // the features of that singular vector

  // Under these weights of the rows.
  Dependence(const Risk& all, const Indices& features, const Vector& weights)
      : null_basis(std::ssize(features) + 1, 0) {
    if (std::ssize(features) > all.n()) return;
    const Context uncounted = all.context.aside();
    const Risk aside = all.with(uncounted, all.samples);
    const ColumnSubset columns(aside, features);
    const Risk& risk = columns.risk;
    const Range levels = SchurFactor::levels_of(risk);
    is_known = cost::exact_hessian(risk.X.shape(), levels.size(), 1) < infinity;
    if (!is_known || has_full_rank_on_a_sample(risk, weights)) return;
    const ExactHessian gram(risk, levels, weights, 0);
    null_basis = gram.null_basis();
    for (Index j = 0; j < risk.p(); ++j) {
      if (gram.roots()[j] == 0) empty.push_back(features[j]);
    }
    measure(gram, features);
    if (!gram.is_singular()) return;
    distance = epsilon;
    nearest = features;
  }

  // Nearer than this, rounding in a dual point's correlations can hide an error that matters.
  bool is_near() const { return distance < 1e-4; }

 private:
  // By inverse iteration.
  void measure(const ExactHessian& gram, const Indices& features) {
    Random random(0);
    Vector x = Vector::NullaryExpr(gram.roots().size(), [&] { return random.uniform() - 0.5; });
    for (int step = 0; step < 3; ++step) {
      x = x.normalized().cwiseProduct(gram.roots());
      gram.solve({x.data(), x.size(), 1});
      x = x.cwiseProduct(gram.roots());
    }
    distance = std::min(1 / std::sqrt(x.norm()), 1.0);
    const double largest = x.cwiseAbs().maxCoeff();
    for (Index j = 0; j < std::ssize(features); ++j) {
      if (std::abs(x[j]) > 0.01 * largest) nearest.push_back(features[j]);
    }
  }
};

// They depend on X and the weights alone, so all outputs and all fits of a path share them.
class Dependences {
 public:
  const Dependence& of(const Risk& risk, const Indices& features) {
    const std::scoped_lock lock(mutex_);
    const auto found = known_.find(features);
    if (found != known_.end()) return found->second;
    return known_
        .try_emplace(features, risk, features, risk.samples.weights().all(risk.held_rows()))
        .first->second;
  }

 private:
  std::mutex mutex_;
  std::map<Indices, Dependence> known_;
};

}  // namespace fenchel::detail
