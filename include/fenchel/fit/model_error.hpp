// Estimates of how far the coefficients are from the optimum's: in each output, with a coefficient
// in units of its column's deviation, and relative to the largest. They prove nothing.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/certificate/certificate.hpp"
#include "fenchel/certificate/dual_gap.hpp"
#include "fenchel/risk/separation.hpp"

namespace fenchel::detail {

// The coefficients of some outputs, in units of their columns' deviations.
struct StandardisedSize {
  double largest = 0;
  double square = 0;  // the scores' variance, if the columns were uncorrelated

  StandardisedSize(const Risk& risk, const Model& model, Range outputs) {
    const auto add = [&](const auto& w) {
      const auto terms = risk.moments().variance.array() * w.square();
      largest = std::max(largest, std::sqrt(terms.maxCoeff()));
      square += terms.sum();
    };
    for (Index c = outputs.begin; c < outputs.end; ++c)
      risk.k() == 1 ? add(flat(model.coef())) : add(model.coef().col(c).array());
  }
};

// For a smooth loss, whose gradient shows the error long after the objective has ceased to.
class StepError {
 public:
  StepError(const Problem& problem, const Model& model, const Evaluation& at)
      : problem_(problem),
        moments_(problem.risk.moments()),
        model_(model),
        gradient_(at.gradient),
        scores_(at.scores),
        curvature_(curvature_by_output(problem.risk, at.slopes)),
        noise_(rounding_level(problem.risk.n()) * root_mean_squares(problem.risk, at.slopes)) {
    // A class that is separated from the others has no curvature of its own.
    if (problem.risk.loss.traits.couples_outputs) curvature_.setConstant(curvature_.mean());
  }

  // Separated columns have huge coefficients that say nothing of the others' size. Where some rows'
  // slopes have vanished, errors are measured against a modest effect on the scores instead.
  void discount_separation(Matrix slopes) {
    constexpr double modest = 0.1;
    if (drop_vanished(problem_.risk, slopes)) largest_ = largest_.cwiseMin(modest);
  }

  // From a Newton step.
  RowVector of_step(const Model& step) const {
    RowVector errors = RowVector::Zero(model_.outputs());
    for (Index j = 0; j < model_.features(); ++j) {
      for (Index c = 0; c < model_.outputs(); ++c)
        errors[c] = std::max(errors[c], standardised(step.coef()(j, c), j, c, 1));
    }
    return step.all().allFinite() ? relative(errors) : errors.setConstant(infinity);
  }

  // From the proximal gradient step, if no direction has less than this share of the curvature that
  // uncorrelated columns would give it.
  RowVector of_gradient(double share) const {
    const Penalty& penalty = problem_.penalty;
    const ConstView w = model_.coef();
    RowVector errors = RowVector::Zero(w.cols());
    const auto note = [&](double step, Index j, Index c) {
      errors[c] = std::max(errors[c], standardised(step, j, c, share));
    };
    if (!penalty.is_separable()) {
      const Matrix steps = proximal_point(share) - w;
      for (Index e = 0; e < steps.size(); ++e) note(steps(e), e / w.cols(), e % w.cols());
      return relative(errors);
    }
    for (Index c = 0, k = w.cols(); c < k; ++c) {
      // Most coefficients of a sparse model are zero and stay so, which this loop sees quickly.
      const double* own = w.data() + c;
      const double* slopes = gradient_.coef().data() + c;
      const double* means = moments_.mean.data();
      const double imbalance = gradient_.intercept()[c];
      const double least_l1 = penalty.terms.l1.min();
      for (Index j = 0, p = w.rows(); j < p; ++j) {
        if (own[j * k] != 0 || std::abs(slopes[j * k] - means[j] * imbalance) > least_l1)
            [[unlikely]]
          note(proximal_step(j, c, share), j, c);
      }
    }
    return relative(errors);
  }

  // Coefficients far larger than the scores cancel each other, and so reveal a direction that is
  // flatter than `of_gradient` assumes: by about this factor.
  RowVector cancellation() const {
    const Risk& risk = problem_.risk;
    const RowVector means = output_means(
        risk, [&](Range rows, ConstView, View block) { block = rows_of(scores_, rows); });
    RowVector factors = output_means(risk, [&](Range rows, ConstView, View block) {
      block = rows_of(scores_, rows);
      add_to_rows(block, RowVector(-means).data());
      flat(block) = flat(block).square();
    });
    for (Index c = 0; c < risk.k(); ++c)
      factors[c] =
          std::clamp(1e-2 * largest_[c] * largest_[c] * inverse_or_zero(factors[c]), 1.0, 1e6);
    return factors;
  }

 private:
  // With the intercept at its best.
  double slope(Index j, Index c) const {
    return gradient_.coef()(j, c) - moments_.mean[j] * gradient_.intercept()[c];
  }
  double curvature(Index j, Index c, double share) const {
    return share * curvature_[c] * moments_.spread(j, problem_.risk.has_intercept) + 1e-300;
  }

  // The plain step has all its digits, and the proximal point says whether a breakpoint stops it.
  double proximal_step(Index j, Index c, double share) const {
    const Term term = problem_.penalty.terms[j];
    const double from = model_.coef()(j, c);
    const double g = slope(j, c);
    const double hessian = curvature(j, c, share);
    const double to = term.argmin(hessian * from - g, hessian);
    const bool is_stopped = (to == 0 && term.l1 > 0) || to == term.lower || to == term.upper;
    return is_stopped ? to - from : (g + term.nearest_slope(from, -g)) / (hessian + term.l2);
  }

  Matrix proximal_point(double share) const {
    Vector metric = share * curvature_.mean() * problem_.risk.spreads();
    metric = (metric.array() > 1e-280).select(metric, metric.maxCoeff() + 1e-100);
    Matrix point = Matrix::NullaryExpr(model_.features(), model_.outputs(), [&](Index j, Index c) {
      return metric[j] * model_.coef()(j, c) - slope(j, c);
    });
    problem_.penalty.argmin(view(point), PerItem(std::move(metric)));
    return point;
  }

  // Less the step that rounding in the gradient would cause.
  double standardised(double step, Index j, Index c, double share) const {
    const double deviation = std::sqrt(moments_.variance[j]);
    const double hessian = curvature(j, c, share) + problem_.penalty.terms.l2[j];
    return deviation * (std::abs(step) - noise_[c] * deviation / hessian);
  }

  RowVector largest_coefficients() const {
    const Risk& risk = problem_.risk;
    RowVector largest = RowVector::NullaryExpr(
        risk.k(), [&](Index c) { return StandardisedSize(risk, model_, {c, c + 1}).largest; });
    if (risk.loss.traits.couples_outputs) largest.setConstant(largest.maxCoeff());
    return largest;
  }

  RowVector relative(const RowVector& errors) const {
    return (errors.array() > 0).select(errors.cwiseQuotient(largest_), 0);
  }

  const Problem& problem_;
  const Moments& moments_;
  const Model& model_;
  const Model& gradient_;
  const Matrix& scores_;
  RowVector curvature_;
  RowVector noise_;
  RowVector largest_ = largest_coefficients();
};

// Under a ridge, a model within `gap` of the optimum is within sqrt(2 gap / ridge) of it.
inline double ridge_error(const Problem& problem, double gap, const StandardisedSize& size) {
  const PerItem& ridge = problem.penalty.terms.l2;
  if (ridge.min() == 0) return infinity;
  const double worst =
      problem.risk.moments().variance.cwiseQuotient(ridge.all(problem.risk.p())).maxCoeff();
  return gap * worst > 0 ? std::sqrt(2 * gap * worst) / size.largest : 0;
}

// What coefficients of this size gain under a non-smooth loss, if it bends on average like the
// parabola that has the objective's height and the dual point's slope.
inline double nonsmooth_gain(const Bound& bound, const StandardisedSize& size) {
  return size.square * bound.dual_size * bound.dual_size * inverse_or_zero(bound.excess);
}

// If the objective goes on to fall like the parabola that it has followed since an `earlier` model.
inline RowVector travel_error(const Problem& problem, const Model& model, const Certificate& proof,
                              const Model& earlier) {
  const Risk& risk = problem.risk;
  RowVector errors = RowVector::Constant(risk.k(), infinity);
  if (earlier.empty() || proof.parts.empty()) return errors;
  const Parts parts(problem);
  const RowVector before = parts.loss(risk.value_at(earlier)) + parts.penalty(earlier.coef());
  const Model way = model - earlier;
  for (Index c = 0; c < risk.k(); ++c) {
    const Index part = parts.size() > 1 ? c : 0;
    const Range outputs = risk.loss.traits.couples_outputs ? Range{0, risk.k()} : Range{c, c + 1};
    const Bound& bound = proof.parts[part];
    const double fall = before[part] - bound.excess;
    const double length = StandardisedSize(risk, way, outputs).largest;
    if (fall > bound.computed)
      errors[c] = length > 0 ? length * std::sqrt(bound.computed / fall) /
                                   StandardisedSize(risk, model, outputs).largest
                             : 0;
  }
  return errors;
}

}  // namespace fenchel::detail
