// Under two ridges the objective is at least loss(Z) + weight |Z|_* at Z = X Y, and that convex
// problem's minimum is the least objective of any rank. Its dual points are the matrices U on the
// observed entries whose spectral norm is at most `weight` (Mazumder, Hastie and Tibshirani 2010).
// Biases add the conjugate of their ridge at U's row and column sums, and ask no more of U.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fenchel/low_rank/line_solver.hpp"
#include "fenchel/low_rank/spectral_norm.hpp"

namespace fenchel::low_rank {

class DualPoint {
 public:
  // U is the loss's slopes, or the `multipliers` of a non-smooth loss.
  DualPoint(const Context& context, const Observed& A, const Objective& objective,
            const Factors& factors, const Biases& biases, const BySide<Vector>& multipliers,
            std::uint64_t seed)
      : side(A.lines(Order::rows) < A.lines(Order::columns) ? Order::rows : Order::columns),
        context_(context),
        lines_(A[other(side)]),
        objective_(objective),
        stiffness_(A.density() * objective.loss->traits.curvature_bound),
        mean_(biases.mean),
        penalty_(penalty_of(objective, factors, biases)),
        score_error_(double(objective.rank + 2) * epsilon * factors.rows.norm() *
                         factors.columns.norm() +
                     4 * epsilon * biases.largest() * std::sqrt(double(A.count()))),
        U_(slopes(factors, biases, multipliers[other(side)], A.count())),
        allowed_(objective.nuclear_weight() / unit_),
        norm_(context, *U_, living(factors), allowed_, seed),
        estimated_(gap_given(norm_.estimate())) {}

  double estimated_gap() const { return estimated_; }

  // About the strength that one more component would take, and its direction.
  double wanted_strength() const { return (norm_.beyond - allowed_) * unit_ / stiffness_; }
  const Vector& pull_direction() const { return norm_.direction; }
  // Whether that, and not a want of convergence, accounts for the gap.
  bool needs_more_rank() const {
    return norm_.beyond - allowed_ > 10 * std::abs(norm_.within - allowed_);
  }

  double cost_of_proof() const { return norm_.cost_of_proof(); }
  // A tight proof takes a dense square matrix of the size of the shorter side.
  NuclearGap gap(bool tight) const {
    double bound = norm_.rough_bound();
    if (tight && bound > allowed_) bound = norm_.proven_bound(allowed_, bound);
    const double proven = gap_given(bound);
    return {objective_.scale * proven, objective_.scale * std::min(estimated_, proven)};
  }

  const Order side;  // the shorter one, in which `pull_direction` lies

 private:
  // Divided by their Frobenius norm, `unit_`.
  std::unique_ptr<Lines> slopes(const Factors& factors, const Biases& biases,
                                const Vector& multipliers, Index count) {
    SparseArrays arrays;
    allocate(scores_, count, 1);
    allocate(arrays.values, count, 1);
    allocate(arrays.indices, count, 1);
    arrays.offsets.resize(lines_.shape().lines() + 1);
    loss_ = sum_over_lines(
        context_, lines_, factors[side], objective_.rank, [&](LineSolver& line, Index i) {
          line.add(biases, other(side), i);
          const double loss = line.evaluate(*objective_.loss, &factors[other(side)](i, 0));
          const auto [begin, end] = entries_of(lines_, i);
          std::copy_n(line.scores().data(), line.size(), scores_.data() + begin);
          std::copy_n(line.slopes().data(), line.size(), arrays.values.data() + begin);
          std::copy_n(line.places(), line.size(), arrays.indices.data() + begin);
          arrays.offsets[i + 1] = end;
          return loss;
        });
    if (multipliers.size() > 0) arrays.values = multipliers;
    unit_ = std::max(arrays.values.norm(), 1e-140);
    arrays.values /= unit_;
    if (biases.given()) add_up(arrays);
    return std::make_unique<OwnedSparse>(std::move(arrays), lines_.rows(), lines_.cols(),
                                         lines_.shape().order);
  }

  void add_up(const SparseArrays& U) {
    Vector across = Vector::Zero(lines_.shape().line_length());
    for (Index i = 0; i < lines_.shape().lines(); ++i) {
      double along = 0;
      for (auto e = U.offsets[i]; e < U.offsets[i + 1]; ++e) {
        along += U.values[e];
        across[U.indices[e]] += U.values[e];
      }
      squared_sums_ += along * along;
    }
    squared_sums_ += across.squaredNorm();
    sum_ = across.sum();
  }

  // The longer side's factor, without the components that have all but vanished.
  Matrix living(const Factors& factors) const {
    const RowVector sizes = strengths(factors);
    Matrix factor = factors[other(side)];
    for (Index c = 0; c < objective_.rank; ++c) {
      if (sizes[c] < 1e-6 * objective_.nuclear_weight() / stiffness_) factor.col(c).setZero();
    }
    return factor;
  }

  // The gap at U, shrunk as far as it must be if this is its spectral norm.
  double gap_given(double norm) const {
    const double factor = unit_ * (norm > allowed_ ? allowed_ / norm : 1);
    const Loss& loss = *objective_.loss;
    Vector parts(lines_.shape().lines());
    lines_.for_line_blocks(
        context_, lines_.workers(context_, 4, 0), 1 << 14, [&](Range lines, Index) {
          LineBuffer buffer;
          LineBuffer unused;
          Matrix work(2, lines_.entries_before(lines.end) - lines_.entries_before(lines.begin));
          for (Index i = lines.begin; i < lines.end; ++i) {
            const Line line = lines_.stored_line(i, buffer);
            const ConstView y(line.values, line.size, 1);
            const ConstView z(scores_.data() + lines_.entries_before(i), line.size, 1);
            const View u(work.data(), line.size, 1);
            const View terms(work.data() + work.cols(), line.size, 1);
            flat(u) = factor * U_->stored_line(i, unused).stored();
            loss.clip(y, u);
            loss.fenchel_young(y, z, read(u), terms);
            parts[i] = (flat(terms) + flat(u) * flat(z)).sum();
          }
        });
    const double steepest = loss.traits.smooth ? unit_ + score_error_ : std::sqrt(scores_.size());
    const double value = loss_ + penalty_;
    const double rounding = 2 * steepest * score_error_ + 1e-12 * value;
    const double ridge = objective_.bias_ridge;
    const double of_biases =
        ridge > 0 ? factor * (factor * squared_sums_ / (2 * ridge) - mean_ * sum_) : 0;
    return std::clamp(parts.sum() + penalty_ + of_biases + rounding, 0.0, value + rounding);
  }

  const Context& context_;
  const Lines& lines_;
  const Objective& objective_;
  double stiffness_;  // about the curvature of the loss along a component
  double mean_;
  double penalty_;
  double score_error_;  // a bound on the 2-norm of the rounding in all the scores
  double loss_ = 0;
  double unit_ = 1;
  double sum_ = 0;           // of U, under biases
  double squared_sums_ = 0;  // of its rows and of its columns
  Vector scores_;
  std::unique_ptr<Lines> U_;
  double allowed_;
  SpectralNorm norm_;
  double estimated_;
};

}  // namespace fenchel::low_rank
