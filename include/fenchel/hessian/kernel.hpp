// The inverse Hessian of a wide problem through its n x n kernel matrix (the Woodbury identity).
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fenchel/hessian/preconditioner.hpp"

namespace fenchel::detail {

// K = X L^-1 X', where L is the ridge. It does not depend on the curvature, so it is built once.
struct Kernel {
  Kernel(const Risk& risk, const Matrix& h, const PerItem& ridge) {
    risk.context.count_work(2 * double(risk.p()) * cost::outer_product(risk.X.shape(), risk.n()));
    const bool sparse = risk.X.shape().stays_sparse();
    centre = sparse ? Vector::Zero(risk.p()) : risk.centre();
    const Eigen::ArrayXd spreads = sparse ? risk.moments().squares() : risk.spreads();
    choose_ridge(risk, spreads, ridge, mean_curvature(risk, h).mean());
    WeightedLines columns;
    for (Index j = 0; j < risk.p(); ++j) columns.add(j, inverse_ridge[j]);
    largest_share = (spreads * inverse_ridge.array()).maxCoeff();
    const double trace = (spreads * inverse_ridge.array()).sum();
    if (sparse) {
      matrix =
          sparse_outer_products(risk.context, *risk.X.lines(), Order::columns, columns, risk.n());
      mirror(risk.context, matrix);
      return;
    }
    // Rounding in the kernel has to stay small beside the ridge, and none must cost least squares
    // its single step.
    const LossTraits& loss = risk.loss.traits;
    const bool in_floats = !loss.quadratic && loss.curvature_bound * trace < 5e5 &&
                           risk.samples.weights().min() > 1e-20;
    const auto products = in_floats ? dense_outer_products<float> : dense_outer_products<double>;
    matrix = products(
        risk.context, *risk.X.lines(), Order::columns, columns, risk.n(),
        [&](Index j, auto line) { line = (line - centre[j]) * std::sqrt(inverse_ridge[j]); });
    mirror(risk.context, matrix);
  }

  Matrix times(const Matrix& a) const {
    return blas::product(matrix.topLeftCorner(a.rows(), a.rows()), a);
  }

  Symmetric matrix;  // both triangles
  Vector centre;
  Vector inverse_ridge;
  double largest_share;  // of one column in the matrix's mean diagonal
  bool lacks_ridge;

 private:
  // A floor under the ridge keeps a few huge columns from drowning the others in rounding. It
  // spares all but n columns, since among those the ridge decides which exact fit is the optimum.
  // Without a ridge the plain norm takes its place.
  void choose_ridge(const Risk& risk, const Eigen::ArrayXd& spreads, const PerItem& ridge,
                    double curvature) {
    lacks_ridge = ridge.max() == 0;
    const PerItem& metric = lacks_ridge ? PerItem(1e-40 * curvature * spreads.maxCoeff()) : ridge;
    std::vector<double> shares(risk.p());
    for (Index j = 0; j < risk.p(); ++j) shares[j] = spreads[j] * inverse_or_zero(metric[j]);
    const auto nth = shares.begin() + std::min(risk.n(), risk.p()) - 1;
    std::ranges::nth_element(shares, nth, std::greater());
    const double floor = std::min(1e-8 * curvature, *nth > 0 ? 1e-5 / *nth : infinity);
    inverse_ridge = Vector::NullaryExpr(risk.p(), [&](Index j) {
      return inverse_or_zero(std::max(metric[j], floor * spreads[j]));
    });
  }
};

// With D the weighted curvature, the step is L^-1 (g - X' a), where (D^-1 + K) a = X L^-1 g + b and
// the intercept's step b makes a sum to the intercept's slope.
class KernelPreconditioner : public Preconditioner {
 public:
  KernelPreconditioner(const Risk& risk, const Kernel& kernel, const Matrix& h, Index blocks)
      : risk_(risk),
        kernel_(kernel),
        deflation_(1 / std::max({1.0, kernel.largest_share * mean_curvature(risk, h).mean() /
                                          most_share})) {
    const Index n = risk.n();
    risk.context.count_work(double(blocks) * cost::cholesky(n));
    for (Index c = 0; c < blocks; ++c) {
      Vector root(n);
      for (Index i = 0; i < n; ++i) root[i] = std::sqrt(h(i, c) * risk.samples.weights()[i]);
      Symmetric system =
          root.asDiagonal() * kernel.matrix.topLeftCorner(n, n) * (deflation_ * root).asDiagonal();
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
      flat(g.coef()) *= deflation_;
    };
    const auto with_intercept = [&](Model& step, const RowVector& b) {
      step.intercept() = b;
      step.uncentre(kernel_.centre);
    };
    centred(gradient);
    with_intercept(gradient, RowVector::Zero(risk_.k()));
    Matrix a(risk_.n(), risk_.k());
    risk_.pass(&gradient, nullptr,
               [&](Range rows, ConstView, View block) { rows_of(a, rows) = block; });
    const RowVector b = solve_rows(a, slope);
    risk_.samples.weights().inverse().scale(view(a));
    Model explained;
    risk_.correlate(a, explained);
    centred(explained);
    flat(gradient.coef()) -= flat(explained.coef());
    with_intercept(gradient, b);
  }

  // Replaces X L^-1 g by a, and returns b.
  RowVector solve_rows(Matrix& a, const RowVector& slope) const {
    RowVector b = RowVector::Zero(risk_.k());
    for (Index c = 0; c < risk_.k(); ++c) {
      const Block& block = blocks_[blocks_.size() == 1 ? 0 : c];
      a.col(c) = block.solve(a.col(c));
      if (risk_.has_intercept)
        b[c] = (slope[c] - a.col(c).sum()) * inverse_or_zero(block.for_ones.sum());
      a.col(c) += b[c] * block.for_ones;
    }
    return b;
  }

  bool is_singular() const override { return deflation_ < 1 || kernel_.lacks_ridge; }

  // The inverse times the ridge keeps the unseen part, and a trace of the rest that shrinks with
  // each repetition.
  void keep_unseen_part(Model& model) const override {
    if (!is_singular()) return Preconditioner::keep_unseen_part(model);
    const Vector ridge = (deflation_ * kernel_.inverse_ridge).unaryExpr(&inverse_or_zero);
    for (int round = 0; round < 6; ++round) {
      scale_rows(model.coef(), ridge.data());
      model.intercept().setZero();
      apply(model);
    }
  }

 private:
  // The Woodbury identity loses as many digits as the curvature exceeds the ridge by. Past this
  // ratio the whole ridge is scaled up, which keeps the steps in the span of the rows.
  static constexpr double most_share = 1e9;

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
  double deflation_;  // of the inverse ridge
  std::vector<Block> blocks_;
};

}  // namespace fenchel::detail
