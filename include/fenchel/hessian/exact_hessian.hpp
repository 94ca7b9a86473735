// The inverse of [X 1]' W [X 1] + ridge from all rows, and the rank of X on those rows.
//
// A Gram matrix cannot tell columns that agree to eight digits from equal ones. So each column with
// a small pivot is regressed on the others by passes over X, which lose no digits. If the residual
// is rounding, the regression is a null direction. Otherwise it is a weak one, whose curvature the
// passes have measured.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "fenchel/hessian/null_space.hpp"
#include "fenchel/hessian/schur_factor.hpp"

namespace fenchel::detail {

// A quick proof that the columns are far from dependent: further rows can only move them apart.
inline bool has_full_rank_on_a_sample(const Risk& risk, const Vector& weights) {
  const Index stride = risk.n() / (4 * risk.p() + 200);
  if (stride < 4 || risk.X.shape().stays_sparse()) return false;
  WeightedLines rows;
  for (Index i = 0; i < weights.size(); i += stride) {
    if (weights[i] > 0) rows.add(i, weights[i]);
  }
  Scatter scatter = scatter_of(risk, rows, false);
  scatter.matrix.diagonal() -= scatter.stand_ins;
  const Vector least =
      1e-4 * (scatter.matrix.diagonal() + scatter.total * scatter.mean.cwiseAbs2());
  const auto factor = Cholesky::of_independent(risk.context, std::move(scatter.matrix), least);
  return std::ranges::all_of(all_indices(risk.p()), [&](Index j) { return factor.pivot(j) > 0; });
}

class ExactHessian {
 public:
  // `levels` are those of `SchurFactor::levels_of`.
  ExactHessian(const Risk& risk, Range levels, Vector weights, const PerItem& ridge)
      : risk_(risk), weights_(std::move(weights)), factor_(partition(levels, ridge)) {
    Indices dependent = factor_.factor_independent(risk.context, least_pivot(risk));
    roots_ = factor_.squares().cwiseSqrt();
    std::erase_if(dependent, [&](Index j) { return roots_[j] == 0; });
    std::vector<Vector> suspects;
    const auto at_once = Index(
        std::clamp(risk.X.shape().spare_bytes() / (32 * double(risk.n() + risk.p())), 1.0, 64.0));
    for (Index first = 0; first < std::ssize(dependent); first += at_once) {
      Matrix some = Matrix::Zero(risk.p() + 1, std::min(at_once, std::ssize(dependent) - first));
      for (Index c = 0; c < some.cols(); ++c) some(dependent[first + c], c) = 1;
      const RowVector curvatures = regress(some, 0);
      for (Index c = 0; c < some.cols(); ++c) {
        if (!keep_if_null(some.col(c), curvatures[c])) suspects.emplace_back(some.col(c));
      }
    }
    resolve(suspects, ridge);
    // Without a ridge, the rounding that no step can remove is spread over the columns by their
    // size.
    has_ridge_ = ridge.max() > 0;
    if (!null_.empty())
      null_space_ =
          NullSpace(risk.context, null_basis(),
                    has_ridge_ ? ridge : PerItem(Vector(factor_.squares().head(risk.p()))));
  }

  // Whether there were too many weak directions to measure. They then get no step.
  bool is_singular() const { return !is_resolved_; }
  // The root of each column's weighted sum of squares, and last the intercept's.
  const Vector& roots() const { return roots_; }
  // A column for each null direction, but for columns of X that are zero.
  Matrix null_basis() const {
    Matrix basis(risk_.p() + 1, std::ssize(null_));
    for (Index c = 0; c < basis.cols(); ++c) basis.col(c) = null_[c];
    return basis;
  }
  // Along a null direction the gradient is rounding, but under a ridge the optimum there is known.
  void shorten_under_ridge(View w) const {
    if (has_ridge_) null_space_.shorten(w);
  }

  // Multiplies each column of `g`, whose last row is the intercept's, by a generalised inverse.
  void solve(View g) const {
    null_space_.shorten_gradient(g);
    Matrix shares(std::ssize(weak_), g.cols());
    for (Index e = 0; e < shares.rows(); ++e) {
      for (Index c = 0; c < g.cols(); ++c) shares(e, c) = weak_[e].dot(g.col(c));
    }
    factor_.solve(g);
    for (Index e = 0; e < shares.rows(); ++e) {
      for (Index c = 0; c < g.cols(); ++c) g.col(c) += shares(e, c) * weak_[e];
    }
    null_space_.shorten(g);
  }

 private:
  // Sparse columns are multiplied before they are centred, and a large mean costs the pivots
  // digits.
  static double least_pivot(const Risk& risk) {
    if (!risk.X.shape().stays_sparse()) return least_trusted_pivot;
    const Moments& moments = risk.moments();
    const double lost = moments.mean.cwiseAbs2()
                            .cwiseProduct(moments.variance.unaryExpr(&inverse_or_zero))
                            .maxCoeff();
    return std::clamp(1e-12 * lost, least_trusted_pivot, 1e-5);
  }

  SchurFactor partition(Range levels, const PerItem& ridge) const {
    const WeightedLines rows = lines_above(weights_, 0);
    if (levels.size() > 0) return {risk_, levels, rows, ridge};
    Scatter scatter = scatter_of(risk_, rows, false);
    scatter.matrix.diagonal() -= scatter.stand_ins;
    if (!risk_.has_intercept) scatter.total = 0;
    risk_.context.count_work(cost::cholesky(risk_.p()));
    return {std::move(scatter), ridge};
  }

  // Replaces each column by the Hessian times it, and returns the curvature along each.
  RowVector multiply(Matrix& directions, const PerItem& ridge) const {
    const Index p = risk_.p();
    const Index count = directions.cols();
    Matrix products(p + 1, count);
    PerWorker<Matrix> parts(risk_.context.threads(), [&] { return zeros(2, count); });
    risk_.X.pass(risk_.context.aside(), {count, directions.data(), products.data(),
                                         [&](Range rows, View block, Index worker) {
                                           add_to_rows(block, &directions(p, 0));
                                           Matrix squares = block;
                                           scale_rows(block, &weights_[rows.begin]);
                                           flat(squares) *= flat(block);
                                           parts[worker].row(0) += column_sums(read(block));
                                           parts[worker].row(1) += column_sums(read(squares));
                                         }});
    risk_.context.count_work(cost::pass(risk_.X.shape(), count));
    Matrix sums = parts.total();
    allreduce(risk_.samples.communicator(), sums);
    products.row(p) = double(risk_.has_intercept) * sums.row(0);
    for (Index j = 0; j < p && ridge.max() > 0; ++j) {
      products.row(j) += ridge[j] * directions.row(j);
      sums.row(1) += ridge[j] * directions.row(j).cwiseAbs2();
    }
    directions = std::move(products);
    return sums.row(1);
  }

  // Takes out of each direction what the known ones explain, by iterative refinement. Returns the
  // curvatures that are left.
  RowVector regress(Matrix& directions, const PerItem& ridge) const {
    constexpr int most_rounds = 8;  // each gains five digits or more
    RowVector previous = RowVector::Constant(directions.cols(), infinity);
    for (int round = 0;; ++round) {
      Matrix correction = directions;
      const RowVector curvatures = multiply(correction, ridge);
      bool goes_on = false;
      for (Index c = 0; c < directions.cols(); ++c)
        goes_on |= curvatures[c] > noise(directions.col(c)) && curvatures[c] < 0.9 * previous[c];
      if (!goes_on || round == most_rounds) return curvatures;
      solve(view(correction));
      directions -= correction;
      previous = curvatures;
    }
  }

  // The curvature that two roundings of each term of X d would give.
  double noise(const Vector& direction) const {
    return std::pow(2 * epsilon * roots_.dot(direction.cwiseAbs()), 2);
  }

  bool keep_if_null(const Vector& direction, double curvature) {
    if (curvature > noise(direction)) return false;
    // The rounding in the other entries would count as real where their columns are small.
    const Eigen::ArrayXd sizes = roots_.cwiseProduct(direction).cwiseAbs();
    null_.emplace_back((sizes > 1e-12 * sizes.maxCoeff()).select(direction, 0));
    return true;
  }

  // Gram-Schmidt among the suspects, which takes a few passes for each.
  void resolve(const std::vector<Vector>& suspects, const PerItem& ridge) {
    constexpr double patience = 1e8;  // of work, beyond that of forty directions
    const double affordable = 40 + patience / cost::pass(risk_.X.shape(), 1);
    is_resolved_ = double(suspects.size()) <= affordable;
    for (Index e = 0; e < std::ssize(suspects) && is_resolved_; ++e) {
      Matrix direction = suspects[e];
      const double curvature = regress(direction, ridge)[0];
      if (!keep_if_null(direction, curvature)) weak_.emplace_back(direction / std::sqrt(curvature));
    }
  }

  const Risk& risk_;
  Vector weights_;
  SchurFactor factor_;
  Vector roots_;
  std::vector<Vector> null_;
  std::vector<Vector> weak_;  // of unit curvature, and conjugate to all other directions
  NullSpace null_space_;
  bool has_ridge_ = false;
  bool is_resolved_ = true;
};

}  // namespace fenchel::detail
