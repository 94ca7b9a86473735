// Directions in which a model can move without changing any score.
#pragma once

#include <utility>

#include "fenchel/core/cholesky.hpp"

namespace fenchel::detail {

class NullSpace {
 public:
  NullSpace() = default;
  // The columns of `basis` are the directions, and its last row is the intercept's. Lengths are
  // measured in `metric`, which has a weight for each feature.
  NullSpace(const Context& context, Matrix basis, const PerItem& metric)
      : basis_(std::move(basis)), weighted_(basis_) {
    if (is_empty() || metric.max() == 0) return;
    metric.times(1 / metric.max()).scale(rows_of(weighted_, {0, basis_.rows() - 1}));
    weighted_.bottomRows(1).setZero();
    factor_ = Cholesky(context, blas::product(basis_.transpose(), weighted_), 1e-15);
    has_metric_ = true;
  }

  bool is_empty() const { return basis_.cols() == 0; }

  // Replaces each column of `w` by the shortest one with the same scores.
  void shorten(View w) const { subtract(w, weighted_, basis_); }
  // The transpose of that projection, for gradients.
  void shorten_gradient(View g) const { subtract(g, basis_, weighted_); }

 private:
  // The second round mends what columns of very different sizes cost the first.
  void subtract(View x, const Matrix& measured_by, const Matrix& along) const {
    for (int round = 0; round < 2 && has_metric_; ++round) {
      Matrix shares = blas::product(measured_by.transpose(), x);
      factor_.solve(view(shares));
      blas::gemm(-1, along, shares, 1, x);
    }
  }

  Matrix basis_;
  Matrix weighted_;
  Cholesky factor_;
  bool has_metric_ = false;
};

}  // namespace fenchel::detail
