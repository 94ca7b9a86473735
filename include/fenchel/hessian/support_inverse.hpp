// An approximate inverse of the Hessian on a set of features that changes a few at a time, for a
// loss that ignores the intercept. A feature joins or leaves in O(size^2).
//
// One matrix is the exact inverse under the curvature that the rows had at the last rebuild. The
// other starts as a copy, and learns from each step by the BFGS update. A new feature borders both
// with what the first says of it, which keeps the second positive definite.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/hessian/sampler.hpp"

namespace fenchel::detail {

class SupportInverse {
 public:
  // For columns of this X, or of a part of it.
  explicit SupportInverse(const Risk& all)
      : most_(Index(
            std::min(double(all.n()), all.X.shape().spare_bytes() / (48 * double(all.n()))))) {}

  static bool can_read(const Risk& risk) {
    return risk.X.lines() && risk.X.shape().has(Order::columns);
  }
  Index size() const { return size_; }
  Index most() const { return most_; }
  double rebuild_cost() const {
    return cost::cholesky(size_) * 7 + 0.03 * double(size_ * size_) * double(roots_.size());
  }

  // On these columns, with the curvature h. False if they depend on each other.
  bool rebuild(const Risk& risk, const Matrix& h, const Indices& columns, const PerItem& ridge) {
    roots_ = row_weights(risk, h, 0, 1).cwiseSqrt();
    size_ = 0;
    reserve(std::ssize(columns));
    for (const Index j : columns) load(risk, j, size_++);
    if (size_ == 0) return true;
    risk.context.count_work(rebuild_cost());
    Symmetric gram = Symmetric::Zero(size_, size_);
    blas::syrk(size_, roots_.size(), Eigen::MatrixXd(columns_.leftCols(size_).transpose()).data(),
               gram.data());
    for (Index a = 0; a < size_; ++a) gram(a, a) += ridge[columns[a]];
    const Vector diagonal = gram.diagonal();
    Matrix inverse = Matrix::Identity(size_, size_);
    Cholesky(risk.context, std::move(gram), 0).solve(view(inverse));
    corner(frozen_) = corner(learnt_) = inverse.transpose();
    return (inverse.diagonal().array() * diagonal.array() < 1 / least_pivot).all();
  }

  // It comes last. False if there is no room, or if it depends on the others.
  bool add(const Risk& risk, Index column, double ridge) {
    if (size_ == most_) return false;
    reserve(size_ + 1);
    load(risk, column, size_);
    const Vector products = columns_.leftCols(size_ + 1).transpose() * columns_.col(size_);
    Vector border(size_ + 1);
    border << -(corner(frozen_).selfadjointView<Eigen::Lower>() * products.head(size_)), 1;
    const double pivot = border.dot(products) + ridge;
    if (!(pivot > least_pivot * products[size_])) return false;
    risk.context.count_work(0.2 * double(size_ * (roots_.size() + 2 * size_)));
    ++size_;
    for (Symmetric* matrix : {&frozen_, &learnt_}) {
      corner(*matrix).row(size_ - 1).setZero();
      add_square(*matrix, border, 1 / pivot);
    }
    return true;
  }

  // The last feature takes its place.
  void remove(Index place) {
    const Index last = size_ - 1;
    for (Symmetric* matrix : {&frozen_, &learnt_}) {
      const Vector own = column_of(*matrix, place);
      add_square(*matrix, own, -1 / own[place]);
      Vector moved = column_of(*matrix, last);
      moved[place] = moved[last];
      matrix->row(place).head(place) = moved.head(place).transpose();
      matrix->col(place).segment(place, last - place) = moved.segment(place, last - place);
    }
    columns_.col(place) = columns_.col(last);
    --size_;
  }

  Vector column(Index place) const { return column_of(learnt_, place); }
  Vector times(const Vector& slopes) const {
    return learnt_.topLeftCorner(size_, size_).selfadjointView<Eigen::Lower>() * slopes;
  }

  // From a step, and the change in the gradient along it.
  void learn(const Vector& step, const Vector& change) {
    const double curvature = step.dot(change);
    if (!(curvature > 0)) return;
    const Vector guess = times(change);
    const Vector other = ((1 + guess.dot(change) / curvature) / 2 * step - guess) / curvature;
    for (Index a = 0; a < size_; ++a) {
      learnt_.col(a).segment(a, size_ - a) +=
          step[a] * other.tail(size_ - a) + other[a] * step.tail(size_ - a);
    }
  }

 private:
  // Of a column's own square. Updates of an inverse lose about as many digits as this has.
  static constexpr double least_pivot = 1e-7;

  // Only the lower triangles are kept up to date.
  Eigen::Block<Symmetric> corner(Symmetric& matrix) const {
    return matrix.topLeftCorner(size_, size_);
  }
  Vector column_of(const Symmetric& matrix, Index place) const {
    return (Vector(size_) << matrix.row(place).head(place).transpose(),
            matrix.col(place).segment(place, size_ - place))
        .finished();
  }
  void add_square(Symmetric& matrix, const Vector& v, double factor) const {
    for (Index a = 0; a < size_; ++a)
      matrix.col(a).segment(a, size_ - a) += factor * v[a] * v.tail(size_ - a);
  }

  void reserve(Index count) {
    if (count <= frozen_.cols()) return;
    const Index room = std::min(2 * count + 30, most_);
    columns_.conservativeResize(roots_.size(), room);
    for (Symmetric* matrix : {&frozen_, &learnt_})
      matrix->conservativeResizeLike(Symmetric::Zero(room, room));
  }

  void load(const Risk& risk, Index column, Index place) {
    auto own = columns_.col(place);
    own.setZero();
    add_to(risk.X.lines()->column(column, buffer_), 1, own.data());
    own.array() -= own.dot(roots_.cwiseAbs2()) * inverse_or_zero(roots_.squaredNorm());
    own.array() *= roots_.array();
  }

  Index most_;  // its three arrays then take at most half of the spare memory
  Index size_ = 0;
  Vector roots_;             // of the rows' weights times their curvature
  Eigen::MatrixXd columns_;  // centred, and scaled by those
  Symmetric frozen_;
  Symmetric learnt_;
  LineBuffer buffer_;
};

}  // namespace fenchel::detail
