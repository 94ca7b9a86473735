// The gap between a model and a dual point, for each part of a problem.
#pragma once

#include <algorithm>

#include "fenchel/risk/problem.hpp"
#include "fenchel/risk/sums.hpp"

namespace fenchel::detail {

// A part is one output where the outputs are separate, and otherwise the whole problem.
class Parts {
 public:
  explicit Parts(const Problem& problem)
      : problem(problem), size_(problem.has_separate_outputs() ? problem.risk.k() : 1) {}

  Index size() const { return size_; }
  RowVector zeros() const { return RowVector::Zero(size_); }
  RowVector gather(const RowVector& by_output) const {
    return size_ > 1 ? by_output : RowVector::Constant(1, by_output.sum());
  }
  // The weighted sum of the terms that `fill` puts in each block.
  RowVector mean(const Risk::Visit& fill) const { return gather(output_means(problem.risk, fill)); }
  // Of formula(part, its columns of a, its columns of b).
  template <class Formula>
  RowVector each(ConstView a, ConstView b, Formula formula) const {
    if (size_ == 1) return RowVector::Constant(1, formula(0, a, b));
    RowVector values(size_);
    for (Index c = 0; c < size_; ++c)
      values[c] = formula(c, read(Matrix(a.col(c))), read(Matrix(b.col(c))));
    return values;
  }

  RowVector loss(const Evaluation& at) const {
    return size_ > 1 ? excess_by_output(problem.risk, at) : RowVector::Constant(1, at.excess);
  }
  RowVector penalty(ConstView w) const {
    return each(w, w, [&](Index, ConstView own, ConstView) { return problem.penalty.value(own); });
  }

  const Problem problem;

 private:
  Index size_;
};

// u meets the equalities, and v = -X' S u.
struct DualGap {
  const Parts& parts;
  const Model& model;
  const Evaluation& at;
  const Matrix& u;
  ConstView v;
  double survival_gap = 0;  // under a loss that couples the rows, a bound on its gap at u

  // Shrinks (u, v) into the domain of the penalty's conjugate. Under a weak ridge it is better to
  // shrink as if there were none, so both are tried.
  RowVector shrunk() const {
    const RowVector scales = scales_for(false);
    RowVector gaps = penalty_gaps(scales) + loss_gaps(scales);
    gaps = gaps.array().isNaN().select(infinity, gaps);
    if (penalty().terms.l2.max() == 0) return gaps;
    const RowVector smaller = scales_for(true);
    if ((smaller.array() >= scales.array()).all()) return gaps;
    RowVector others = penalty_gaps(smaller);
    if ((others.array() >= gaps.array()).all()) return gaps;
    others += loss_gaps(smaller);
    return (others.array() < gaps.array()).select(others, gaps);
  }

  // The bound of Dunner, Forte, Takac and Jaggi (2016).
  RowVector lipschitzed() const {
    const RowVector norms = parts.penalty(model.coef());
    const RowVector overshoot = scales_for(false).array().inverse() - 1;
    return loss_gaps(RowVector::Ones(parts.size())) + norms +
           (parts.loss(at) + norms).cwiseProduct(overshoot) -
           parts.each(model.coef(), v, [](Index, ConstView w, ConstView own) {
             return (flat(w) * flat(own)).sum();
           });
  }

 private:
  const Penalty& penalty() const { return parts.problem.penalty; }

  RowVector scales_for(bool ignore_ridge) const {
    return parts.each(v, v, [&](Index, ConstView own, ConstView) {
      return 1 / std::max(1.0, penalty().gauge(own, ignore_ridge));
    });
  }

  RowVector penalty_gaps(const RowVector& scales) const {
    return parts.each(model.coef(), v, [&](Index part, ConstView w, ConstView own) {
      return penalty().fenchel_young(w, own, scales[part]);
    });
  }

  RowVector loss_gaps(const RowVector& scales) const {
    if (&u == &at.slopes && (scales.array() == 1).all()) return parts.zeros();
    const Loss& loss = parts.problem.risk.loss;
    // The gap is convex in the dual point, and at 0 it is the loss less its floor.
    if (loss.traits.couples_rows())
      return RowVector::Constant(1, scales[0] * survival_gap + (1 - scales[0]) * at.excess);
    return parts.mean([&](Range rows, ConstView y, View terms) {
      Matrix scaled = rows_of(u, rows);
      if (parts.size() > 1) {
        scaled.array().rowwise() *= scales.array();
      } else {
        flat(scaled) *= scales[0];
      }
      loss.clip(y, view(scaled));  // a solver's dual variables may overstep by rounding
      loss.fenchel_young(y, rows_of(at.scores, rows), read(scaled), terms);
    });
  }
};

}  // namespace fenchel::detail
