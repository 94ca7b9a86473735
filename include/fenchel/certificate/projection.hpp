// Moves a dual point u, within the loss's domain, until some of its correlations take given values.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "fenchel/core/conjugate_gradients.hpp"
#include "fenchel/hessian/chooser.hpp"
#include "fenchel/risk/separation.hpp"

namespace fenchel::detail {

// The equalities [X 1]' S u = wanted, at the entries where `active` is 1, for the X of `risk`.
class Projection {
 public:
  // `magnitudes` has the columns whose absolute values set the scale of rounding.
  Projection(const Risk& risk, const Risk& magnitudes, const Model& active, const Model& wanted)
      : risk_(risk),
        magnitudes_(magnitudes),
        active_(active),
        wanted_(wanted),
        hessians_(risk, no_ridge_, 0) {}

  // Newton's method on u, each of whose steps moves u along the loss's curvature.
  bool run(Matrix& u) {
    const double start = risk_.mean_square(u);
    if (risk_.p() > 0) drop_vanished(risk_, u);
    if (risk_.has_intercept && risk_.k() > 1) clear_one_sided_outputs(u);
    Model residual;
    Model limit;
    double previous = infinity;
    risk_.correlate(u, residual);
    for (int round = 0, setbacks = 0; round < 30 && setbacks < 4; ++round) {
      residual.all() = (wanted_.all() - residual.all()) * active_.all();
      const auto passes = [&] { return (residual.all().abs() <= limit.all()).all(); };
      if (round == 0 || !is_gentle_) {
        limit = absolute_correlation(magnitudes_, sizes_of(u));
        limit.all() *= rounding_level(risk_.n());
      } else {
        limit.all() *= least_share;  // still no more than the true limit, and without a pass
      }
      if (passes()) return true;
      // Only u = 0 is feasible, and the caller knows that point.
      if (round > 0 && risk_.mean_square(u) < 1e-16 * start) return false;
      if (!preconditioner_ || (!settled_ && hessians_.passes() < 10)) precondition(u);
      const double size = (residual.all().abs() / (limit.all() + 1e-300)).maxCoeff();
      setbacks += (settled_ || steps_ >= most_steps()) && size > previous / 2;
      previous = size;
      if (risk_.loss.traits.couples_outputs) balance_rows(residual, limit);
      const auto times = [&](const Model& d) { return risk_.hessian_times(u, damping_, d); };
      move(u, solve(times, residual, limit), residual);
    }
    if (risk_.p() > 0 || risk_.loss.traits.couples_outputs) return false;
    balance_signs(u);
    return true;
  }

 protected:
  // An entry that is free to change its sign has no scale of its own, and borrows the typical one.
  // A level with a single row would otherwise have to hit 0 exactly.
  Matrix sizes_of(const Matrix& u) const {
    Matrix sizes = u.cwiseAbs();
    if (risk_.p() == 0 || risk_.loss.traits.classifies()) return sizes;
    const RowVector typical = absolute_means(risk_, u);
    risk_.for_held([&](Range rows, ConstView y, View sign) {
      open_directions(risk_.loss, y, sign);
      View own = rows_of(sizes, rows);
      own = (sign.array() == 0).select(own.cwiseMax(typical.replicate(rows.size(), 1)), own);
    });
    return sizes;
  }

  // The correlations of coupled outputs sum to zero, and no move can change that. What rounding
  // adds to the sum goes to the outputs that have room for it.
  void balance_rows(Model& residual, const Model& limit) const {
    for (Index j = 0; j <= risk_.p(); ++j) {
      if (active_.rows().row(j).minCoeff() == 0) continue;
      const auto room = limit.rows().row(j);
      residual.rows().row(j) -= residual.rows().row(j).sum() * inverse_or_zero(room.sum()) * room;
    }
  }

  // The weighted size of the entries of this sign, in each output.
  RowVector mass(const Matrix& u, double sign) const {
    return weighted_means(risk_, [&](Range rows, ConstView, View block) {
      flat(block) = (sign * flat(rows_of(u, rows))).max(0.0);
    });
  }

  // For the intercept alone there is a repair that cannot fail: shrink the heavier sign.
  void balance_signs(Matrix& u) const {
    const RowVector positive = mass(u, 1);
    const RowVector negative = mass(u, -1);
    for (Index c = 0; c < u.cols(); ++c) {
      const double common = std::min(positive[c], negative[c]);
      for (double& entry : u.col(c))
        entry *= common * inverse_or_zero(entry > 0 ? positive[c] : negative[c]);
    }
  }

  // Entries of one sign can sum to zero only by all being zero, as for a class that has no weight.
  void clear_one_sided_outputs(Matrix& u) const {
    const Eigen::Array<bool, 1, Eigen::Dynamic> one_sided =
        mass(u, 1).cwiseMin(mass(u, -1)).array() == 0;
    if (!one_sided.any()) return;
    risk_.for_held([&](Range rows, ConstView y, View) {
      for (Index c = 0; c < risk_.k(); ++c) {
        if (one_sided[c]) rows_of(u, rows).col(c).setZero();
      }
      risk_.loss.clip(y, rows_of(u, rows));
    });
  }

  void precondition(const Matrix& u) {
    const Matrix h = risk_.by_sample(
        [&](Range rows, ConstView y, View own) { risk_.loss.curvature(y, rows_of(u, rows), own); });
    preconditioner_.reset();
    if (hessians_.passes() < 3) hessians_.sampler.use_more_rows(4);
    if (hessians_.is_exact()) hessians_.sampler.use_doubles();
    const bool affordable = risk_.p() > 0 && hessians_.passes() < 300;
    preconditioner_ = affordable ? hessians_.full(h) : hessians_.diagonal(h);
    if (!preconditioner_->is_singular()) return;
    if (risk_.loss.traits.smooth && hessians_.exact_passes() < infinity) {
      preconditioner_ = hessians_.exact(h);
      return;
    }
    // At a breakpoint the matrix is singular also because few rows can move, and no precision
    // helps. The system gets a ridge like the factor's, or conjugate gradients would chase rounding
    // without end.
    const double share = 1e-14 * double(risk_.p() + 10) * mean_curvature(risk_, h).mean();
    damping_ = PerItem(share * risk_.spreads());
  }

  // Conjugate gradients for the c with [X 1]' S H [X 1] c = residual.
  Model solve(const std::function<Model(const Model&)>& hessian_times, Model residual,
              const Model& limit) {
    steps_ = 0;
    const auto times = [&](const Model& direction) {
      ++steps_;
      Model product = hessian_times(direction);
      product.all() *= active_.all();
      return product;
    };
    const auto precondition = [&](Model scaled) {
      preconditioner_->apply(scaled);
      scaled.all() *= active_.all();
      return scaled;
    };
    const auto is_enough = [&](const Model& left) {
      return (left.all().abs() <= limit.all() / 4).all();
    };
    return ConjugateGradients{times, precondition, most_steps(), 1e-22, is_enough}.solve(
        std::move(residual));
  }

  // Entries that leave the domain, or that all but vanish, stop at its end and stay there.
  // Also finds the new correlation.
  void move(Matrix& u, const Model& change, Model& correlation) {
    // The sum counts the entries that were stopped, and in its fraction those that shrank much.
    const double fraction = 0.5 / (double(risk_.n()) * double(risk_.k()));
    const double count =
        risk_.pass(&change, &correlation, [&](Range rows, ConstView y, View block) {
          const View old = rows_of(u, rows);
          risk_.loss.apply_curvature(y, read(old), block);
          flat(block) += flat(old);
          const auto shrunk = double((flat(block).abs() < least_share * flat(old).abs()).count());
          flat(old) = (flat(block).abs() < 1e-6 * flat(old).abs()).select(0, flat(block));
          risk_.loss.clip(y, old);
          const auto stopped =
              double(((flat(old) - flat(block)).abs() > 1e-9 * flat(block).abs()).count());
          block = old;
          return stopped + fraction * shrunk;
        });
    settled_ = count < 1;
    is_gentle_ = count == 0;
  }

  // A damped factor that does not solve the system soon shows that the rows cannot move so far.
  int most_steps() const { return damping_.max() > 0 ? 20 : 300; }

  static constexpr double least_share = 0.9;

  const Risk& risk_;
  const Risk& magnitudes_;
  const Model& active_;
  const Model& wanted_;
  const PerItem no_ridge_ = 0;
  PerItem damping_ = 0;
  HessianChooser hessians_;
  std::unique_ptr<Preconditioner> preconditioner_;
  int steps_ = 0;           // of conjugate gradients, in the last round
  bool is_gentle_ = false;  // whether the last move also left each entry `least_share` of its size
  bool settled_ = true;     // whether the last move kept every entry off the ends of the domain
};

}  // namespace fenchel::detail
