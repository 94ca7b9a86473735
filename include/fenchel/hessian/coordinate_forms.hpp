// Three forms of the risk's Hessian H for a solver that moves a few coordinates at a time. Each
// holds a step d, and gives the rows of H d. Outputs do not interact. The variables are w and, in
// the last row, the intercept b + centre . w of centred columns.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "fenchel/hessian/column_products.hpp"
#include "fenchel/hessian/preconditioner.hpp"

namespace fenchel::detail {

class Hessian : public Interface {
 public:
  // Sets d to zero.
  virtual void clear() = 0;
  // Adds k numbers to row j of d.
  virtual void move(Index j, const double* change) = 0;
  // Writes row j of H d.
  virtual void product(Index j, double* out) const = 0;
  // A hint that row j comes next.
  virtual void prefetch(Index /*j*/) const {}
  // The share of `cycle_cost` that row j takes.
  virtual double cost_share(Index /*j*/) const { return 1 / double(diagonal.rows()); }
  // The bytes that a solver may take to work by `products`; 0 where moves are the better use of H.
  virtual double room_for_products() const { return 0; }
  virtual std::unique_ptr<ColumnProducts> products(const Indices& /*features*/) const { return {}; }
  // The block of an output, where it is stored.
  virtual const Symmetric* matrix(Index /*output*/) const { return nullptr; }

  Vector centre;
  Matrix diagonal;
  double cycle_cost = 0;  // of moving every row once, in the units of `cost`
};

// The matrices themselves: one for each output, or one for all.
class GramHessian final : public Hessian {
 public:
  GramHessian(Vector common_centre, Index k) : products_(common_centre.size() + 1, k) {
    centre = std::move(common_centre);
    diagonal.resize(centre.size() + 1, k);
    cycle_cost = double(diagonal.size()) * (10 + 0.2 * double(centre.size()));
  }

  // The block of the next output. The first one serves all outputs until there are more.
  void add(const Context& context, const Scatter& block) {
    const Index p = centre.size();
    Vector offset(p + 1);
    offset << block.mean - centre, 1;
    Symmetric& full = matrices_.emplace_back();
    allocate(full, p + 1, p + 1);
    for_columns(context, p + 1, [&](Index j) {
      full.col(j).tail(p + 1 - j) = block.total * offset[j] * offset.tail(p + 1 - j);
      if (j < p) full.col(j).segment(j, p - j) += block.matrix.col(j).tail(p - j);
    });
    mirror(context, full);
    const Index first = std::ssize(matrices_) - 1;
    diagonal.middleCols(first, first == 0 ? diagonal.cols() : 1).colwise() = full.diagonal();
  }

  void clear() override { products_.setZero(); }
  void move(Index j, const double* change) override {
    for (Index c = 0; c < products_.cols(); ++c) {
      if (change[c] != 0) products_.col(c) += change[c] * matrix(c)->col(j);
    }
  }
  void product(Index j, double* out) const override {
    for (Index c = 0; c < products_.cols(); ++c) out[c] = products_(j, c);
  }
  const Symmetric* matrix(Index output) const override {
    return &matrices_[matrices_.size() == 1 ? 0 : output];
  }

 private:
  std::vector<Symmetric> matrices_;
  Eigen::MatrixXd products_;
};

// The columns of X, with the weighted scores S h X d kept up to date. Centring adds one number to
// all scores of an output, which is kept apart so that sparse columns stay sparse.
class ColumnHessian final : public Hessian {
 public:
  ColumnHessian(const Risk& risk, Matrix h)
      : context_(risk.context), X_(*risk.X.lines()), k_(risk.k()), weights_(std::move(h)) {
    risk.samples.weights().scale(view(weights_));
    is_uniform_ = flat(weights_).minCoeff() == flat(weights_).maxCoeff();
    const Index p = risk.p();
    centre.setZero(p);
    sums_.setZero(p + 1, k_);
    diagonal.setZero(p + 1, k_);
    diagonal.row(p) = sums_.row(p) = column_sums(read(weights_));
    X_.for_lines(risk.context, X_.workers(risk.context, k_, 0),
                 [&](Index j, const Line& x, Index) { measure(j, x, risk.has_intercept); });
    cycle_cost = 1.5 * cost::pass(X_.shape(), k_);
    if (by_output_) weights_.transposeInPlace();
  }

  void clear() override {
    scores_.setZero(X_.rows(), k_);
    shift_.setZero(k_);
    total_.setZero(k_);
  }

  void move(Index j, const double* change) override {
    const Index p = X_.cols();
    for (Index c = 0; c < k_; ++c) {
      const double shift = j == p ? change[c] : -centre[j] * change[c];
      shift_[c] += shift;
      total_[c] += shift * sums_(p, c) + (j == p ? 0 : change[c] * sums_(j, c));
    }
    if (j == p) return;
    const Line x = X_.column(j, buffer_);
    double* __restrict scores = scores_.data();
    const double* __restrict weights = weights_.data();
    if (!by_output_) {
      x.for_each([&](Index i, double value) {
        for (Index c = 0; c < k_; ++c)
          scores[i * k_ + c] += change[c] * value * weights[i * k_ + c];
      });
      return;
    }
    for (Index c = 0; c < k_; ++c, scores += X_.rows(), weights += X_.rows()) {
      const double step = change[c];
      if (step == 0) continue;
      is_uniform_ ? add_to(x, step * *weights, scores)
                  : add_scaled_to(x, [step, weights](auto i) { return step * weights[i]; }, scores);
    }
  }

  void product(Index j, double* out) const override {
    const bool is_intercept = j == X_.cols();
    for (Index c = 0; c < k_; ++c)
      out[c] = is_intercept ? total_[c] : shift_[c] * sums_(j, c) - centre[j] * total_[c];
    if (is_intercept) return;
    Line x = X_.column(j, buffer_);
    x.is_alone = true;  // cycles are shuffled
    if (!by_output_) return add_products(x, scores_.data(), k_, out);
    for (Index c = 0; c < k_; ++c) out[c] += dot(x, scores_.data() + c * X_.rows());
  }

  // Sparse data have nearly equal columns, which coordinate descent settles far more cheaply.
  double room_for_products() const override {
    return X_.shape().sparse ? 0 : X_.shape().spare_bytes() / 4;
  }
  std::unique_ptr<ColumnProducts> products(const Indices& features) const override {
    const Vector squares = diagonal(features, Eigen::all).rowwise().maxCoeff() *
                           inverse_or_zero(sums_.row(X_.cols()).maxCoeff());
    return std::make_unique<ColumnProducts>(context_, X_, features, weights_.transpose(),
                                            centre(features),
                                            (squares.array() > 0).select(squares.cwiseSqrt(), 1));
  }

  void prefetch(Index j) const override { X_.prefetch(j, false); }

  double cost_share(Index j) const override {
    return double(X_.entries_before(j + 1) - X_.entries_before(j) + 10) /
           double(X_.shape().entries + 10 * X_.cols());
  }

 private:
  void measure(Index j, const Line& x, bool centred) {
    const auto totals = sums_.row(X_.cols());
    add_products(x, weights_.data(), k_, &sums_(j, 0));
    if (centred) centre[j] = sums_.row(j).sum() * inverse_or_zero(totals.sum());
    for (Index c = 0; c < k_; ++c) {
      double square = 0;
      double covered = 0;
      x.for_each([&](Index i, double value) {
        square += weights_(i, c) * (value - centre[j]) * (value - centre[j]);
        covered += weights_(i, c);
      });
      const double absent = x.size < X_.rows() ? std::max(totals[c] - covered, 0.0) : 0;
      diagonal(j, c) = square + (absent + 1e-12 * totals[c]) * centre[j] * centre[j];
    }
  }

  const Context& context_;
  const Lines& X_;
  Index k_;
  // Dense columns vectorise along the samples, so the weights and the scores are then transposed.
  bool by_output_ = k_ == 1 || !X_.shape().sparse;
  Matrix weights_;
  bool is_uniform_;
  Matrix sums_;  // of each column, and of a column of ones, under the weights
  Matrix scores_;
  RowVector shift_;
  RowVector total_;  // of the weighted scores, with their shift
  mutable LineBuffer buffer_;
};

// The columns' variances alone, for when neither their products nor they themselves are to be had.
class DiagonalHessian final : public Hessian {
 public:
  DiagonalHessian(const Risk& risk, const Matrix& h) {
    centre = risk.centre();
    diagonal = (Vector(risk.p() + 1) << risk.spreads(), 1).finished() * mean_curvature(risk, h);
    cycle_cost = 10 * double(diagonal.size());
  }

  void clear() override { products_.setZero(diagonal.rows(), diagonal.cols()); }
  void move(Index j, const double* change) override {
    for (Index c = 0; c < diagonal.cols(); ++c) products_(j, c) += change[c] * diagonal(j, c);
  }
  void product(Index j, double* out) const override {
    std::copy_n(&products_(j, 0), diagonal.cols(), out);
  }

 private:
  Matrix products_;
};

}  // namespace fenchel::detail
