// Safe screening for an l1 penalty: the gradient, without reading columns that cannot matter.
#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "fenchel/core/cholesky.hpp"
#include "fenchel/risk/column_subset.hpp"
#include "fenchel/risk/problem.hpp"

namespace fenchel::detail {

// The slopes u lie within a distance r of the span of earlier slopes, whose gradients are known. So
// each entry of the gradient lies within r |x_j| of a known value (a sphere test, as in Fercoq,
// Gramfort and Salmon 2015). If that whole interval is under the l1 weight of a zero coefficient,
// every value in it gives the same certificate, and its middle stands in for the entry.
class Screening {
 public:
  static bool applies(const Problem& problem) {
    const Shape& shape = problem.risk.X.shape();
    const Terms& terms = problem.penalty.terms;
    return shape.has_column_views() && shape.entries > 50 * shape.cols && problem.risk.k() == 1 &&
           problem.penalty.is_separable() && !terms.is_bounded() && terms.l1.max() > 0;
  }

  void remember(const Evaluation& at) {
    if (references_.size() == capacity) references_.pop_front();
    references_.push_back({at.slopes, at.gradient.coef()});
  }

  // Fills in the gradient of `at` from its slopes, and returns whether it is fit for a certificate.
  // If a guess will do, only the likeliest columns are read.
  bool correlate(const Problem& problem, const Model& model, Evaluation& at, bool guess_will_do) {
    const Risk& risk = problem.risk;
    const double radius = predict(risk, at);
    if (norms_.size() == 0) norms_ = risk.moments().squares().cwiseSqrt();
    Indices unsure;
    Matrix most(risk.p(), 1);
    flat(most) = flat(at.gradient.coef()).abs() + radius * norms_.array();
    flat(most) = (flat(model.coef()) == 0).select(flat(most), infinity);
    const PerItem& l1 = problem.penalty.terms.l1;
    for (Index j = 0, p = risk.p(); j < p; ++j) {
      if (!(most.data()[j] < l1[j])) unsure.push_back(std::int32_t(j));
    }
    const Index affordable = risk.p() / 5;
    const bool is_safe = std::ssize(unsure) <= affordable;
    if (!is_safe && !guess_will_do) {
      risk.correlate(at.slopes, at.gradient);
      remember(at);
      return true;
    }
    if (!is_safe) {
      const auto likeliest = unsure.begin() + affordable;
      std::ranges::nth_element(unsure, likeliest, {}, [&](Index j) { return l1[j] - most(j); });
      unsure.erase(likeliest, unsure.end());
      std::ranges::sort(unsure);
    }
    Model exact;
    ColumnSubset(risk, unsure, 0).risk.correlate(at.slopes, exact);
    exact.scatter_to(at.gradient, unsure);
    return is_safe;
  }

 private:
  struct Reference {
    Matrix slopes;
    Matrix gradient;
  };
  static constexpr std::size_t capacity = 3;

  // Sets the gradient to that of the nearest point in the span, and returns the distance to it.
  double predict(const Risk& risk, Evaluation& at) const {
    const Index count = std::ssize(references_);
    Symmetric products(count, count);
    Vector shares(count);
    for (Index a = 0; a < count; ++a) {
      Matrix weighted = references_[a].slopes;
      risk.samples.weights().scale(view(weighted));
      shares[a] = (flat(weighted) * flat(at.slopes)).sum();
      for (Index b = 0; b <= a; ++b)
        products(a, b) = (flat(weighted) * flat(references_[b].slopes)).sum();
    }
    const Vector sizes = products.diagonal().cwiseSqrt();
    Cholesky(risk.context, std::move(products), 1e-10).solve({shares.data(), count, 1});
    Matrix rest = at.slopes;
    at.gradient.all().setZero();
    for (Index a = 0; a < count; ++a) {
      flat(rest) -= shares[a] * flat(references_[a].slopes);
      flat(at.gradient.coef()) += shares[a] * flat(references_[a].gradient);
    }
    return std::sqrt(risk.mean_square(rest)) +
           1e-10 * sizes.dot(shares.cwiseAbs());  // for rounding
  }

  std::deque<Reference> references_;
  Vector norms_;
};

}  // namespace fenchel::detail
