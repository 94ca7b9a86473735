// The whole Hessian of a loss that couples its outputs, for problems small enough to afford it.
#pragma once

#include "fenchel/curvature/preconditioner.hpp"

namespace fenchel {

class CoupledPreconditioner : public Preconditioner {
 public:
  static bool is_affordable(const Risk& risk) {
    const auto size = double((risk.p() + 1) * risk.k());
    return risk.loss.traits.couples_outputs && risk.X.has(Order::rows) &&
           size * size * double(risk.n()) < 3e6;
  }

  // `u` are the slopes, and `h` the diagonal that a step should use.
  CoupledPreconditioner(const Risk& risk, const Matrix& u, const Matrix& h, const PerItem& ridge)
      : centre_(risk.has_intercept ? risk.moments().mean : Vector(Vector::Zero(risk.p()))) {
    const Index k = risk.k();
    const Index rows = risk.p() + 1;
    Symmetric hessian = Symmetric::Zero(rows * k, rows * k);
    Vector x(rows);
    Matrix own(k, k);  // one sample's Hessian in its scores
    Matrix y(1, k);
    LineBuffer buffer;
    for (Index i = 0; i < risk.n(); ++i) {
      x << -centre_, risk.has_intercept ? 1 : 0;
      add_to(risk.X.row(i, buffer), 1, x.data());
      risk.samples.target(i, y.data());
      own.setIdentity();
      for (Index c = 0; c < k; ++c)
        risk.loss.apply_curvature(read(y), rows_of(u, {i, i + 1}), rows_of(own, {c, c + 1}));
      own.diagonal() = h.row(i);
      own *= risk.samples.weights()[i];
      for (Index c = 0; c < k; ++c) {
        for (Index j = 0; j < rows; ++j) {
          for (Index d = c; d < k; ++d)
            hessian.col(c * rows + j).segment(d * rows, rows) += own(c, d) * x[j] * x;
        }
      }
    }
    for (Index c = 0; c < k; ++c) {
      for (Index j = 0; j < risk.p(); ++j) hessian(c * rows + j, c * rows + j) += ridge[j];
    }
    const Vector diagonal = hessian.diagonal();
    factor_ = Cholesky(risk.context, std::move(hessian), 1e-11);
    // The last output's pivots vanish in any case, since the loss ignores a shift of all outputs.
    for (Index e = 0; e < rows * (k - 1); ++e)
      is_singular_ |= factor_.pivot(e) < least_trusted_pivot * diagonal[e];
  }

  bool is_singular() const override { return is_singular_; }

  void apply(Model& gradient) const override {
    gradient.centre_gradient(centre_);
    Matrix by_output = gradient.rows().transpose();
    factor_.solve({by_output.data(), by_output.size(), 1});
    gradient.rows() = by_output.transpose();
    gradient.uncentre(centre_);
  }

 private:
  Vector centre_;
  Cholesky factor_;
  bool is_singular_ = false;
};

}  // namespace fenchel
