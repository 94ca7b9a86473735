// Sweeps of alternating minimisation (Udell, Horn, Zadeh and Boyd 2016): each column's factor is
// improved with X fixed, and then each row's with Y fixed.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "fenchel/core/random.hpp"
#include "fenchel/low_rank/balance.hpp"
#include "fenchel/low_rank/line_solver.hpp"

namespace fenchel::low_rank {

// A non-smooth loss would trap alternation at points that neither factor can improve alone. So it
// is rounded off over `width`, and multipliers take back the error of that (Rockafellar 1976).
struct Smoothing {
  double width = 0;
  std::unique_ptr<Loss> loss;
  BySide<Vector> multipliers;  // one for each observed entry, in the order of each side
};

class Alternation {
 public:
  // Starts at zero, but for the mean.
  Alternation(const Context& context, const Observed& A, const Objective& objective)
      : context_(context), A_(A), objective_(objective) {
    for (const Order side : both_sides) {
      factors[side] = zeros(A.lines(side), padded(objective.rank));
      if (!objective.loss->traits.smooth) smoothing_.multipliers[side].setZero(A.count());
      if (objective.bias_ridge > 0) biases.effects[side].setZero(A.lines(side));
    }
    if (biases.given()) biases.mean = best_constant(A, *objective.loss);
  }

  // Of the factors as they are.
  double measure() {
    loss_ = for_lines(Order::rows, [&](LineSolver& line, Index i) {
      return line.evaluate(*objective_.loss, &factors.rows(i, 0));
    });
    return value();
  }
  // As of the last sweep or measurement.
  double value() const { return loss_ + penalty_of(objective_, factors, biases); }

  // Whether each component has vanished beside `size`, that of a typical entry of the product.
  auto has_vanished(double size) const {
    return (strengths(factors).array() <= 1e-6 * size).eval();
  }

  // Draws X at random in those components. What is left of Y would shrink it again as they balance.
  void scatter(double size, std::uint64_t seed) {
    Random random(seed);
    const double spread = 2 * std::sqrt(size / double(objective_.rank));
    const bool is_signed = objective_.terms.rows.lower < 0;
    const auto vanished = has_vanished(size);
    for (auto row : factors.rows.rowwise()) {
      for (Index c = 0; c < objective_.rank; ++c) {
        if (vanished[c])
          row[c] = spread * (is_signed ? 2 * random.uniform() - 1 : random.uniform());
      }
    }
    for (Index c = 0; c < objective_.rank; ++c) {
      if (vanished[c]) factors.columns.col(c).setZero();
    }
  }

  void sweep(const BySide<Term>& terms, double relaxation, bool exact = false) {
    if (biases.given()) balance_biases(context_, A_, objective_, terms, factors, biases);
    balance(context_, factors, objective_.rank, terms);
    update(Order::columns, terms.columns, relaxation, exact);
    update(Order::rows, terms.rows, relaxation, exact);
  }

  void update(Order side, const Term& term, double relaxation, bool exact) {
    const Vector squares = mean_squares(other(side));
    const bool is_smoothed = smoothing_.loss != nullptr;
    const StepRule rule{is_smoothed ? *smoothing_.loss : *objective_.loss, term, relaxation,
                        exact ? nullptr : &squares};
    loss_ = for_lines(side, [&](LineSolver& line, Index i) {
      if (is_smoothed) line.shift(multipliers_of(side, i), smoothing_.width);
      if (biases.given())
        line.improve_effect(rule, objective_.bias_ridge, &factors[side](i, 0),
                            biases.effects[side][i]);
      const double loss = line.improve(rule, &factors[side](i, 0)).loss;
      return is_smoothed ? line.unshifted(*objective_.loss) : loss;
    });
  }

  double width() const { return smoothing_.width; }
  void set_width(double width) {
    smoothing_.width = std::max(width, 1e-140);
    smoothing_.loss = objective_.loss->smoothed(smoothing_.width, 0.3);
  }

  const BySide<Vector>& multipliers() const { return smoothing_.multipliers; }
  // Returns the error that they leave in the objective.
  double update_multipliers() {
    double gap = 0;
    for (const Order side : both_sides) {
      gap = for_lines(side, [&](LineSolver& line, Index i) {
        line.shift(multipliers_of(side, i), smoothing_.width);
        line.evaluate(*smoothing_.loss, &factors[side](i, 0));
        std::copy_n(line.slopes().data(), line.size(), multipliers_of(side, i));
        return line.nonsmooth_gap(*objective_.loss);
      });
    }
    return gap;
  }

  Factors factors;
  Biases biases;

 private:
  double for_lines(Order side, const std::function<double(LineSolver&, Index)>& job) const {
    return sum_over_lines(context_, A_[side], factors[other(side)], objective_.rank,
                          [&](LineSolver& line, Index i) {
                            line.add(biases, side, i);
                            return job(line, i);
                          });
  }

  double* multipliers_of(Order side, Index i) {
    return smoothing_.multipliers[side].data() + A_[side].entries_before(i);
  }

  // Of each column of a factor, with a row counted once for each of its observed entries.
  Vector mean_squares(Order side) const {
    RowVector sums = RowVector::Zero(factors[side].cols());
    for (Index i = 0; i < A_.lines(side); ++i) {
      sums += double(entries_of(A_[side], i).size()) * factors[side].row(i).cwiseAbs2();
    }
    return sums.transpose() / double(A_.count());
  }

  const Context& context_;
  const Observed& A_;
  const Objective& objective_;
  Smoothing smoothing_;
  double loss_ = 0;
};

}  // namespace fenchel::low_rank
