// Two minimisations of the multinomial risk that read its scores or slopes and never X: along a
// step, and over the intercepts. Neither allocates an array of the size of the scores.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "fenchel/risk/sums.hpp"
#include "fenchel/solvers/multinomial/lbfgs_descent.hpp"

namespace fenchel::detail {

// The risk's first and second derivatives in t, at the scores from + t (to - from).
inline Eigen::Array2d derivatives_between(const Risk& risk, const Matrix& from, const Matrix& to,
                                          double t) {
  constexpr double least_exponent = -600;  // so that no product is subnormal
  PerWorker<Eigen::Array2d> sums(risk.context.threads(), [] { return Eigen::Array2d(0, 0); });
  for_row_blocks(risk.context, risk.n(), risk.k(), [&](Range rows, Index worker) {
    Matrix change = rows_of(to, rows) - rows_of(from, rows);
    Matrix odds = rows_of(from, rows) + t * change;
    for (Index r = 0; r < rows.size(); ++r) {
      change.row(r).array() -= double{change(r, risk.samples.class_of(rows.begin + r))};
      odds.row(r).array() -= odds.row(r).maxCoeff();
    }
    flat(odds) = flat(odds).max(least_exponent).exp();
    for (Index r = 0; r < rows.size(); ++r) {
      const double inverse = 1 / odds.row(r).sum();
      const double mean = inverse * odds.row(r).dot(change.row(r));
      const double variance =
          inverse * (odds.row(r).array() * (change.row(r).array() - mean).square()).sum();
      sums[worker] += risk.samples.weights()[rows.begin + r] * Eigen::Array2d(mean, variance);
    }
  });
  return sums.total();
}

// The t that minimises that risk plus a ridge, by Newton's method within a bracket. At 0 the sum
// has the slope -decrement, of which `ridge_slope` is the ridge's. It is 1 if that is about right,
// and 0 if no step helps.
inline double best_length(const Risk& risk, const Matrix& from, const Matrix& to, double decrement,
                          double ridge_slope, double ridge_curvature) {
  constexpr double precision = 0.1;  // a length that is off by this share loses 1% of the decrease
  constexpr int most_attempts = 30;
  double low = 0;
  double high = infinity;
  double length = 1;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const Eigen::Array2d own = derivatives_between(risk, from, to, length);
    const double slope = own[0] + ridge_slope + length * ridge_curvature;
    (slope < 0 ? low : high) = length;
    const double excess = slope / (own[1] + ridge_curvature);
    const double next = std::min(length - excess, 2 * length);
    // High on an exponential Newton's steps are short, and say nothing of the way that is left.
    const bool is_short = std::abs(excess) < precision * length;
    if (is_short && slope < decrement)
      return std::abs(excess) < precision * length / 3 ? length : next;
    length = !is_short && next > low && next < high ? next : (low + high) / 2;
  }
  return low;
}

// The weighted means of the size of each class's slopes, and of its curvature.
struct ClassMeans {
  RowVector size;
  RowVector curvature;

  ClassMeans(const Risk& risk, const Matrix& slopes) {
    PerWorker<Matrix> sums(risk.context.threads(), [&] { return zeros(2, risk.k()); });
    for_row_blocks(risk.context, risk.n(), risk.k(), [&](Range rows, Index worker) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        const auto u = slopes.row(i).array().abs();
        sums[worker].row(0).array() += risk.samples.weights()[i] * u;
        sums[worker].row(1).array() += risk.samples.weights()[i] * u * (1 - u);
      }
    });
    const Matrix total = sums.total();
    size = total.row(0);
    // Rows that are sure and wrong have a slope and no curvature, and would ask for endless steps.
    constexpr double least_share = 1e-3;
    curvature = total.row(1).cwiseMax(least_share * size);
  }
};

// The gradient in the intercepts once they are shifted by b, which turns a row's probabilities q
// into q exp(b) / (q . exp(b)). The true class's slope is minus the sum of the others, and sums go
// by blocks of rows, so that both keep their last digits.
inline RowVector intercept_gradient(const Risk& risk, const Matrix& slopes,
                                    const RowVector& shift) {
  constexpr double largest = 100;  // an exponent that is far from overflow
  const Index k = risk.k();
  const RowVector factors = shift.array().max(-largest).min(largest).exp();
  const Index workers = risk.context.workers_for(double(slopes.size()));
  const auto height = Index(1 + std::sqrt(double(risk.n())));
  PerWorker<RowVector> sums(workers, [&] { return zeros<RowVector>(1, k); });
  risk.context.count_work(double(slopes.size()));
  risk.context.for_blocks({0, risk.n()}, height, workers, [&](Range rows, Index worker) {
    RowVector as_other = RowVector::Zero(k);
    RowVector as_truth = RowVector::Zero(k);
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Index truth = risk.samples.class_of(i);
      const auto q = slopes.row(i).cwiseMax(0);
      const double others = q.dot(factors);
      const double share =
          risk.samples.weights()[i] / (others + (1 + slopes(i, truth)) * factors[truth]);
      as_other += share * q;
      as_truth[truth] += share * others;
    }
    sums[worker] += as_other.cwiseProduct(factors) - as_truth;
  });
  return sums.total();
}

// The shift of the intercepts at which their gradient vanishes, up to rounding. The slopes there
// are a feasible dual point as they stand, so a certificate needs no pass and no copy of them.
inline RowVector best_intercept_shift(const Risk& risk, const Matrix& slopes) {
  constexpr int most_evaluations = 60;  // past which the certifier's own projection is as cheap
  constexpr double margin = 4;          // the slopes are computed anew, with rounding of their own
  const ClassMeans means(risk, slopes);
  const RowVector limit = rounding_level(risk.n()) / margin * means.size;
  const RowVector inverse = means.curvature.unaryExpr(&inverse_or_zero);
  const LbfgsDescent::Settings settings{
      .evaluate =
          [&](const Model& shift, Model& gradient) {
            gradient.intercept() = intercept_gradient(risk, slopes, shift.intercept());
            return std::nullopt;
          },
      .precondition = [&](Model& gradient) { gradient.intercept().array() *= inverse.array(); },
      .is_enough =
          [&](const Model& gradient) {
            return (gradient.intercept().array().abs() <= limit.array()).all();
          },
      .most_evaluations = most_evaluations,
      .memory = most_evaluations};
  Model gradient(0, risk.k());
  gradient.intercept() = intercept_gradient(risk, slopes, RowVector::Zero(risk.k()));
  if (settings.is_enough(gradient)) return RowVector::Zero(risk.k());
  return LbfgsDescent::minimise(settings, std::move(gradient)).point.intercept();
}

}  // namespace fenchel::detail
