// The inverse Hessian of a wide problem through its n x n kernel matrix (the Woodbury identity).
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fenchel/curvature/preconditioner.hpp"

namespace fenchel {

// K = X L^-1 X', where L is the ridge. It does not depend on the curvature, so it is built once.
struct Kernel {
  Kernel(const Risk& risk, const Matrix& h, const PerItem& ridge) {
    risk.context.count_work(2 * double(risk.p()) * cost::outer_product(risk.X.shape(), risk.n()));
    const Moments& moments = risk.moments();
    const bool sparse = stays_sparse(risk.X.shape());
    centre = risk.has_intercept && !sparse ? moments.mean : Vector(Vector::Zero(risk.p()));
    // A floor under the ridge keeps one huge column from drowning the others in rounding.
    const double floor = 1e-8 * mean_curvature(risk, h).mean();
    inverse_ridge.resize(risk.p());
    WeightedLines columns;
    double trace = 0;
    for (Index j = 0; j < risk.p(); ++j) {
      const double spread = moments.spread(j, risk.has_intercept && !sparse);
      inverse_ridge[j] = inverse_or_zero(std::max(ridge[j], floor * spread));
      columns.add(j, inverse_ridge[j]);
      trace += spread * inverse_ridge[j];
    }
    if (sparse) {
      matrix = sparse_outer_products(risk.context, risk.X, Order::columns, columns, risk.n());
      return;
    }
    // Rounding in the kernel has to stay small beside the ridge, and none must cost least squares
    // its single step.
    const LossTraits& loss = risk.loss.traits;
    const bool in_floats = !loss.quadratic && loss.curvature_bound * trace < 5e5 &&
                           risk.samples.weights().min() > 1e-20;
    const auto products = in_floats ? dense_outer_products<float> : dense_outer_products<double>;
    matrix = products(
        risk.context, risk.X, Order::columns, columns, risk.n(),
        [&](Index j, auto line) { line = (line - centre[j]) * std::sqrt(inverse_ridge[j]); });
  }

  static Index factors(const Risk& risk) { return risk.loss.traits.quadratic ? 1 : risk.k(); }

  // Of the kernel and one set of factors, in passes over X; infinite if they do not fit in memory.
  static double passes(const Risk& risk) {
    const Shape& shape = risk.X.shape();
    const auto n = double(risk.n());
    if (risk.X.remote()) return infinity;
    if (8 * n * n * double(2 + factors(risk)) > shape.spare_bytes()) return infinity;
    return (2 * double(risk.p()) * cost::outer_product(shape, risk.n()) + factor_cost(risk)) /
           cost::pass(shape, risk.k());
  }
  static double factor_cost(const Risk& risk) {
    return double(factors(risk)) * cost::cholesky(risk.n());
  }

  Symmetric matrix;
  Vector centre;
  Vector inverse_ridge;
};

// With D the weighted curvature, the step is L^-1 (g - X' a), where (D^-1 + K) a = X L^-1 g + b and
// the intercept's step b makes a sum to the intercept's slope.
class KernelPreconditioner : public Preconditioner {
 public:
  KernelPreconditioner(const Risk& risk, const Kernel& kernel, const Matrix& h)
      : risk_(risk), kernel_(kernel) {
    const Index n = risk.n();
    risk.context.count_work(Kernel::factor_cost(risk));
    for (Index c = 0; c < Kernel::factors(risk); ++c) {
      Vector root(n);
      for (Index i = 0; i < n; ++i) root[i] = std::sqrt(h(i, c) * risk.samples.weights()[i]);
      Symmetric system = root.asDiagonal() * kernel.matrix.topLeftCorner(n, n) * root.asDiagonal();
      system.diagonal().array() += 1;
      Block block{Cholesky(risk.context, std::move(system), 0), std::move(root), {}};
      block.for_ones = block.solve(Vector::Ones(n));
      blocks_.push_back(std::move(block));
    }
  }

  void apply(Model& gradient) const override {
    const RowVector slope = gradient.intercept();
    const auto centred = [&](Model& g) {
      g.centre_gradient(kernel_.centre);
      scale_rows(g.coef(), kernel_.inverse_ridge.data());
    };
    const auto with_intercept = [&](Model& step, const RowVector& b) {
      step.intercept() = b;
      step.uncentre(kernel_.centre);
    };
    RowVector b = RowVector::Zero(risk_.k());
    centred(gradient);
    with_intercept(gradient, b);
    Matrix a(risk_.n(), risk_.k());
    risk_.pass(&gradient, nullptr, [&](Range rows, ConstView, View block) {
      rows_of(a, rows) = block;
      return 0.0;
    });
    for (Index c = 0; c < risk_.k(); ++c) {
      const Block& block = blocks_[blocks_.size() == 1 ? 0 : c];
      a.col(c) = block.solve(a.col(c));
      if (risk_.has_intercept)
        b[c] = (slope[c] - a.col(c).sum()) * inverse_or_zero(block.for_ones.sum());
      a.col(c) += b[c] * block.for_ones;
    }
    for (Index i = 0; i < risk_.n(); ++i) a.row(i) *= inverse_or_zero(risk_.samples.weights()[i]);
    Model explained;
    risk_.correlate(a, explained);
    centred(explained);
    flat(gradient.coef()) -= flat(explained.coef());
    with_intercept(gradient, b);
  }

 private:
  struct Block {
    Cholesky factor;
    Vector root;
    Vector for_ones;

    Vector solve(const Vector& right) const {
      Vector x = root.cwiseProduct(right);
      factor.solve({x.data(), x.size(), 1});
      return root.cwiseProduct(x);
    }
  };

  const Risk& risk_;
  const Kernel& kernel_;
  std::vector<Block> blocks_;
};

}  // namespace fenchel
