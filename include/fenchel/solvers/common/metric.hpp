// A diagonal metric on models: a weight for each feature, and one for the intercept.
#pragma once

#include <cmath>
#include <utility>

#include "fenchel/core/random.hpp"
#include "fenchel/risk/problem.hpp"

namespace fenchel::detail {

struct Metric {
  PerItem coef;
  double intercept = 0;  // 0 if the model has none

  Metric times(double factor) const { return {coef.times(factor), intercept * factor}; }
  Metric plus(const Metric& other) const {
    return {coef.plus(other.coef), intercept + other.intercept};
  }

  void scale(Model& model) const {
    coef.scale(model.coef());
    model.intercept() *= intercept;
  }
  double dot(Model a, const Model& b) const {
    scale(a);
    return a.dot(b);
  }
  void divide(Model& model) const {
    coef.divide(model.coef());
    model.intercept() *= inverse_or_zero(intercept);
  }
  // Replaces c by the minimiser of penalty(x) + dot(x, x) / 2 - c . x.
  void argmin(const Penalty& penalty, Model& linear) const {
    penalty.argmin(linear.coef(), coef);
    linear.intercept() *= inverse_or_zero(intercept);
  }
};

// The metric in which first-order solvers do not depend on the columns' scale: their mean squares.
inline Metric column_metric(const Risk& risk, bool centred) {
  const Moments& moments = risk.moments();
  const Vector squares = centred ? moments.variance : moments.squares();
  const double largest = squares.maxCoeff() > 0 ? squares.maxCoeff() : 1;
  const double intercept = risk.has_intercept ? 1 : 0;
  // Stretching rare columns to one size would only weaken the penalty. But rarity alone does not
  // make a column so much smaller than another: they have different units.
  const auto in_other_units = (squares.array() > 0 && squares.array() < 1e-8 * largest).count();
  if (risk.X.shape().has_rare_columns() && 2 * in_other_units < (squares.array() > 0).count())
    return {largest, intercept};
  return {PerItem(Vector((squares.array() > 0).select(squares, largest))), intercept};
}

// Estimates the largest eigenvalue of [X 1]' S [X 1] in this metric, by the power method.
inline double largest_eigenvalue(const Risk& risk, const Metric& metric, std::uint64_t seed) {
  Random random(seed);
  Model vector = risk.zero_model();
  Model product;
  for (double& entry : vector.all()) entry = random.uniform() - 0.25;
  for (Index j = 0; j < risk.p(); ++j) vector.coef().row(j) /= std::sqrt(metric.coef[j]);
  double estimate = 0;
  for (int step = 0; step < 20; ++step) {
    risk.pass(&vector, &product, [](Range, ConstView, View) {});
    const double length = metric.dot(vector, vector);
    vector = product;
    metric.divide(vector);
    const double previous = std::exchange(estimate, std::sqrt(vector.dot(product) / length));
    if (!(estimate > 1.05 * previous)) break;
    vector.all() /= estimate;
  }
  return estimate > 0 ? 1.1 * estimate : 1;
}

}  // namespace fenchel::detail
