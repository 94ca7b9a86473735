// The part of a penalty that acts on each coefficient alone: l1 |w| + l2 w^2 / 2, within bounds.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/core/types.hpp"

namespace fenchel {

inline double soft_threshold(double x, double threshold) {
  return x - std::min(std::max(x, -threshold), threshold);
}

// The terms of one feature.
struct Term {
  double l1;
  double l2;
  double lower;
  double upper;

  double clip(double w) const { return std::min(std::max(w, lower), upper); }
  double value(double w) const { return l1 * std::abs(w) + l2 * w * w / 2; }

  // The minimiser of value(t) + curvature t^2 / 2 - linear t, for curvature + l2 > 0.
  double argmin(double linear, double curvature) const {
    return clip(soft_threshold(linear, l1) / (curvature + l2));
  }

  // The part of v that pulls in a direction that the bounds leave open.
  double unblocked(double v) const { return (v > 0 ? upper : -lower) == infinity ? v : 0; }

  // The subgradient at w that is nearest to v.
  double nearest_slope(double w, double v) const {
    const double least = w == lower ? -infinity : l2 * w + (w > 0 ? l1 : -l1);
    const double most = w == upper ? infinity : l2 * w + (w < 0 ? -l1 : l1);
    return std::min(std::max(v, least), most);
  }

  // value(w) + conjugate(v) - v w, for a v in the conjugate's domain, without cancellation.
  double fenchel_young(double w, double v) const {
    double t = clip(0);
    if (l2 > 0) {
      t = argmin(v, 0);
    } else if (std::abs(v) > l1 && unblocked(v) == 0) {
      t = v > 0 ? upper : lower;
    }
    return l2 * (w - t) * (w - t) / 2 + l1 * (std::abs(w) - std::abs(t)) - (v - l2 * t) * (w - t);
  }
};

struct Terms {
  PerItem l1 = 0;
  PerItem l2 = 0;
  PerItem lower = -infinity;
  PerItem upper = infinity;

  Term operator[](Index j) const { return {l1[j], l2[j], lower[j], upper[j]}; }
  bool is_uniform() const {
    return l1.is_uniform() && l2.is_uniform() && lower.is_uniform() && upper.is_uniform();
  }
  bool is_bounded() const { return lower.max() > -infinity || upper.min() < infinity; }
  Terms subset(const Indices& features, double factor) const {
    return {l1.subset(features).times(factor), l2.subset(features).times(factor),
            lower.subset(features), upper.subset(features)};
  }

  // Calls visit(term, feature, position) for each entry of a row-major matrix of this shape.
  template <class Visit>
  void for_each(Index features, Index k, Visit visit) const {
    if (k == 1 && is_uniform()) {
      const Term term = (*this)[0];
      for (Index j = 0; j < features; ++j) visit(term, j, j);
      return;
    }
    for (Index j = 0; j < features; ++j) {
      const Term term = (*this)[j];
      for (Index c = 0; c < k; ++c) visit(term, j, j * k + c);
    }
  }
};

}  // namespace fenchel
