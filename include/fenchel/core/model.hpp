// Coefficients and intercepts, or anything else of that shape: a gradient, a step.
#pragma once

#include "fenchel/core/memory.hpp"
#include "fenchel/core/types.hpp"

namespace fenchel {

class Model {
 public:
  Model() = default;
  // All zeros.
  Model(Index features, Index outputs) : values_(zeros(features + 1, outputs)) {}

  Index features() const { return values_.rows() - 1; }
  Index outputs() const { return values_.cols(); }
  bool empty() const { return values_.size() == 0; }

  View coef() { return rows_of(values_, {0, features()}); }
  ConstView coef() const { return rows_of(values_, {0, features()}); }
  auto intercept() { return values_.row(features()); }
  auto intercept() const { return values_.row(features()); }

  // Both together, for solvers that treat the model as a point in a vector space: as one array,
  // or with the intercept as the last row.
  auto all() { return flat(values_); }
  auto all() const { return flat(values_); }
  View rows() { return view(values_); }
  ConstView rows() const { return view(values_); }

  // The model on some features alone, and the way back. The intercept goes along.
  Model gather(const Indices& some) const {
    Model part(std::ssize(some), outputs());
    for (Index j = 0; j < part.features(); ++j) part.values_.row(j) = values_.row(some[j]);
    part.intercept() = intercept();
    return part;
  }
  void scatter_to(Model& whole, const Indices& places) const {
    for (Index j = 0; j < features(); ++j) whole.values_.row(places[j]) = values_.row(j);
    whole.intercept() = intercept();
  }

  Model of_output(Index output) const {
    Model one(features(), 1);
    one.values_ = values_.col(output);
    return one;
  }

  // Columns less `centre` have the intercept b + centre . w. These turn a model or a step, and a
  // gradient, into theirs and back.
  void centre(const Vector& centre) { shift_intercept(centre, 1); }
  void uncentre(const Vector& centre) { shift_intercept(centre, -1); }
  void centre_gradient(const Vector& centre) {
    if (outputs() == 1) {
      flat(coef()) -= intercept()[0] * centre.array();
    } else {
      coef() -= centre.lazyProduct(RowVector(intercept()));
    }
  }

  double dot(const Model& other) const { return (all() * other.all()).sum(); }

 private:
  void shift_intercept(const Vector& centre, double sign) {
    RowVector shift = RowVector::Zero(outputs());
    if (outputs() == 1) shift[0] = (centre.array() * flat(coef())).sum();
    for (Index j = 0; j < features() && outputs() > 1; ++j) shift += centre[j] * coef().row(j);
    intercept() += sign * shift;
  }

  Matrix values_;
};

inline Model operator-(Model a, const Model& b) {
  a.all() -= b.all();
  return a;
}

}  // namespace fenchel
