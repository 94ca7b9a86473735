// Separable terms plus a norm or seminorm. The only bounds allowed are w >= 0.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/penalties/penalty.hpp"

namespace fenchel {

class NormPenalty : public Penalty {
 public:
  using Penalty::Penalty;

  virtual double norm(ConstView w) const = 0;

  bool is_separable() const override { return false; }
  double value(ConstView w) const override { return Penalty::value(w) + norm(w); }

  // All but the ridge is homogeneous, so the conjugate is the ridge's value at the maximiser.
  double fenchel_young(ConstView w, ConstView v, double scale) const override {
    double conjugate = 0;
    if (terms.l2.max() > 0) {
      Matrix t = scale * v;
      argmin(view(t), 0);
      terms.for_each(t.rows(), t.cols(), [&](const Term& term, Index, Index e) {
        conjugate += term.l2 * t(e) * t(e) / 2;
      });
    }
    return value(w) + conjugate - scale * (flat(v) * flat(w)).sum();
  }

 protected:
  // What is left of a linear coefficient after the sign constraint and the l1 term.
  static double surplus(const Term& term, double linear, double l1_scale = 1) {
    return soft_threshold(term.unblocked(linear), l1_scale * term.l1);
  }
};

// The least gauge, not under `least`, at which `fits(gauge)` holds. It errs upwards.
template <class Fits>
double least_gauge(double least, double enough, Fits fits) {
  if (!(enough > least) || fits(least)) return least;
  for (int step = 0; step < 200 && enough - least > 2 * epsilon * enough; ++step) {
    const double middle = (least + enough) / 2;
    (fits(middle) ? enough : least) = middle;
  }
  return enough;
}

// The same for one block of a sum of norms, whose dual norm is left_at(gauge) once the l1 term has
// taken its share.
template <class LeftAt>
double block_gauge(double least, double weight, bool has_l1, LeftAt left_at) {
  const double enough = left_at(0) / weight;
  if (!has_l1) return std::max(least, enough);
  return least_gauge(least, enough, [&](double gauge) { return left_at(gauge) <= gauge * weight; });
}

// The threshold t at which the sum of share(j) max(size(j) - t, 0) falls to `radius`, or 0 if it
// starts below. Each pass is a Newton step that drops some entries for good (Michelot 1986).
template <class Size, class Share>
double l1_threshold(Index count, Size size, Share share, double radius) {
  double threshold = 0;
  for (;;) {
    double excess = -radius;
    double slope = 0;
    for (Index j = 0; j < count; ++j) {
      if (size(j) <= threshold) continue;
      excess += share(j) * (size(j) - threshold);
      slope += share(j);
    }
    if (!(excess > 0) || !(threshold + excess / slope > threshold)) return threshold;
    threshold += excess / slope;
  }
}

// The least t >= 0 at which the vector of a(j) / (m(j) t + c(j)) has norm at most `radius`. The
// reciprocal of that norm is concave, so Newton's method rises to it (More and Sorensen 1983).
template <class A, class M, class C>
double secular_root(Index count, A a, M m, C c, double radius) {
  double t = 0;
  for (int step = 0; step < 200; ++step) {
    double square = 0;
    double slope = 0;
    for (Index j = 0; j < count; ++j) {
      const double entry = a(j) / (m(j) * t + c(j));
      square += entry * entry;
      slope += entry * entry * m(j) / (m(j) * t + c(j));
    }
    const double move = (std::sqrt(square) / radius - 1) * square / slope;
    if (!(move > epsilon * t) || !std::isfinite(move)) break;
    t += move;
  }
  return t;
}

}  // namespace fenchel
