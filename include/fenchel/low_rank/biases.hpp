// A mean, and an effect of each row and of each column, which are added to the product X Y (Koren,
// Bell and Volinsky 2009).
#pragma once

#include <algorithm>
#include <vector>

#include "fenchel/low_rank/balance.hpp"

namespace fenchel::low_rank {

struct Biases {
  double mean = 0;
  BySide<Vector> effects;  // empty in a model without biases

  bool given() const { return effects.rows.size() > 0; }
  double squares() const { return effects.rows.squaredNorm() + effects.columns.squaredNorm(); }
  // No entry's three terms add up to more, even without their signs.
  double largest() const {
    if (!given()) return 0;
    return std::abs(mean) + effects.rows.cwiseAbs().maxCoeff() +
           effects.columns.cwiseAbs().maxCoeff();
  }
};

inline double penalty_of(const Objective& objective, const Factors& factors, const Biases& biases) {
  return objective.penalty(factors) + objective.bias_ridge / 2 * biases.squares();
}

// The constant of least loss on the observed entries.
inline double best_constant(const Observed& A, const Loss& loss) {
  std::vector<double> entries;
  double sum = 0;
  LineBuffer buffer;
  for (Index i = 0; i < A.lines(Order::rows); ++i) {
    A[Order::rows].stored_line(i, buffer).for_each([&](Index, double value) {
      sum += value;
      if (!loss.traits.smooth) entries.push_back(value);
    });
  }
  if (loss.traits.smooth) return loss.constant_for(sum / double(A.count()));
  const auto middle = entries.begin() + std::ssize(entries) / 2;
  std::ranges::nth_element(entries, middle);
  return *middle;
}

// Two moves leave every score as it is: a constant from the rows' effects to the columns', and a
// common row from one factor to the other side's effects. As in balance.hpp, alternation would only
// creep along them, so this takes each to its least penalty. Empty lines stay at zero.
inline void balance_biases(const Context& context, const Observed& A, const Objective& objective,
                           const BySide<Term>& terms, Factors& factors, Biases& biases) {
  const Index k = objective.rank;
  BySide<Vector> is_seen;
  for (const Order side : both_sides) {
    is_seen[side] = Vector::NullaryExpr(
        A.lines(side), [&](Index i) { return entries_of(A[side], i).size() > 0 ? 1.0 : 0.0; });
  }
  for (const Order side : both_sides) {
    if (!Objective::is_ridge(terms[side]) || terms[side].l2 == 0) continue;
    auto own = factors[side].leftCols(k);
    const auto across = factors[other(side)].leftCols(k);
    Vector& effects = biases.effects[other(side)];
    const double ratio = objective.bias_ridge / terms[side].l2;
    Symmetric system = ratio * column_products(context, factors[other(side)], k);
    system.diagonal().array() += is_seen[side].sum();
    Vector common = Vector::Zero(k);
    for (Index i = 0; i < own.rows(); ++i) common += own.row(i).transpose();
    for (Index j = 0; j < across.rows(); ++j)
      common -= ratio * effects[j] * across.row(j).transpose();
    if (!blas::potrf(k, system.data(), k)) continue;
    for (const char* form : {"N", "T"}) blas::divide_left(form, k, system.data(), k, common.data());
    if (!common.allFinite()) continue;
    for (Index i = 0; i < own.rows(); ++i) own.row(i) -= is_seen[side][i] * common.transpose();
    for (Index j = 0; j < across.rows(); ++j) effects[j] += across.row(j).dot(common);
  }
  const double shift = (biases.effects.rows.sum() - biases.effects.columns.sum()) /
                       (is_seen.rows.sum() + is_seen.columns.sum());
  biases.effects.rows -= shift * is_seen.rows;
  biases.effects.columns += shift * is_seen.columns;
}

}  // namespace fenchel::low_rank
