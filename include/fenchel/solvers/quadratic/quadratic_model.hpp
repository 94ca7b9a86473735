// The quadratic model of the risk that a proximal Newton step minimises: g . d + d' B d / 2, where
// B is a Hessian that BFGS updates have corrected by the last steps.
#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "fenchel/hessian/coordinate_forms.hpp"
#include "fenchel/solvers/common/lbfgs_memory.hpp"
#include "fenchel/solvers/common/metric.hpp"

namespace fenchel::detail {

// The point is w + d, and in its last row the step of the centred intercept.
class QuadraticModel {
 public:
  // `scale` multiplies the Hessian.
  QuadraticModel(const Risk& risk, Hessian& hessian, double scale, const LbfgsMemory& memory,
                 const Model& model, Model gradient)
      : hessian_(hessian),
        k_(risk.k()),
        has_intercept_(risk.has_intercept),
        shiftless_(risk.loss.traits.couples_outputs),
        scale_(shiftless_ ? scale * double(k_) / double(k_ - 1) : scale),
        origin_(model),
        gradient_(centred_gradient(std::move(gradient))),
        scratch_(k_) {
    origin_.intercept().setZero();
    diagonal_ = scale * hessian.diagonal;
    set_point(origin_);
    add_corrections(memory);
    // A column with no curvature, such as a constant one, must still have a step of finite length.
    flat(diagonal_) = flat(diagonal_).max(1e-4 * scale * flat(hessian.diagonal));
    curvature_ = diagonal_.rowwise().maxCoeff();
    const double usual = curvature_.maxCoeff() > 0 ? curvature_.maxCoeff() : 1;
    curvature_ = (curvature_.array() > 1e-200).select(curvature_, 1e-10 * usual);
  }

  Index features() const { return origin_.features(); }
  Index outputs() const { return k_; }
  bool has_intercept() const { return has_intercept_; }
  // The largest diagonal entry of B in each row; positive.
  const Vector& curvature() const { return curvature_; }
  Metric metric() const {
    return {PerItem(Vector(curvature_.head(features()))),
            has_intercept_ ? curvature_[features()] : 0};
  }
  double cycle_cost() const { return hessian_.cycle_cost + 0.5 * double(corrections_.size()); }
  double cost_share(Index j) const { return hessian_.cost_share(j); }
  void prefetch(Index j) const { hessian_.prefetch(j); }
  const Model& point() const { return point_; }

  // The model's gradient in row j.
  void slope(Index j, double* out) const {
    hessian_.product(j, out);
    if (shiftless_) remove_shift(out);
    for (Index c = 0; c < k_; ++c) out[c] = gradient_.rows()(j, c) + scale_ * out[c];
    for (Index c = 0; c < k_ && rank_ > 0; ++c)
      out[c] += corrections_.row(j * k_ + c).dot(loadings_);
  }

  Model slopes() const {
    Model all(features(), k_);
    for (Index j = 0; j < features() + has_intercept_; ++j) slope(j, &all.rows()(j, 0));
    return all;
  }

  // B d on some features and the intercept, for any d that moves no others.
  struct Products {
    std::function<Model(Model)> times;
    double cost;
  };
  double room_for_products() const { return hessian_.room_for_products(); }
  Products products(const Indices& features) const {
    const std::shared_ptr<ColumnProducts> columns = hessian_.products(features);
    Eigen::MatrixXd corrections((std::ssize(features) + 1) * k_, rank_);
    for (Index a = 0; a <= std::ssize(features); ++a) {
      const Index j = a < std::ssize(features) ? features[a] : this->features();
      corrections.middleRows(a * k_, k_) = corrections_.block(j * k_, 0, k_, rank_);
    }
    const double cost = columns->cost() + double(corrections.size());
    auto times = [this, columns, corrections = std::move(corrections)](Model d) {
      const Vector loadings = signs_.head(rank_).transpose().cwiseProduct(
          corrections.transpose().lazyProduct(d.all().matrix()));
      remove_shifts(d);
      Model product = columns->times(std::move(d));
      remove_shifts(product);
      product.all() = scale_ * product.all() + corrections.lazyProduct(loadings).array();
      return product;
    };
    return {std::move(times), cost};
  }

  // Moves row j of the point, exactly, to these values.
  void set_row(Index j, const double* values) {
    bool moves = false;
    for (Index c = 0; c < k_; ++c) {
      scratch_[c] = values[c] - std::exchange(point_.rows()(j, c), values[c]);
      moves |= scratch_[c] != 0;
      if (rank_ > 0) loadings_ += scratch_[c] * corrections_.row(j * k_ + c).cwiseProduct(signs_);
    }
    if (!moves) return;
    if (shiftless_) remove_shift(scratch_.data());
    hessian_.move(j, scratch_.data());
  }

  void set_point(const Model& point) {
    hessian_.clear();
    loadings_.setZero();
    point_ = origin_;
    for (Index j = 0; j < features() + has_intercept_; ++j)
      set_row(j, &point.rows().coeffRef(j, 0));
  }

  // At the point, given its slopes; 0 at the origin.
  double value(const Model& slopes) const {
    return ((slopes.all() + gradient_.all()) * (point_.all() - origin_.all())).sum() / 2;
  }

  // The squared length, weighted by curvature, under which a step is made of rounding.
  double noise() const {
    return 100 * epsilon * epsilon * curvature_.dot(origin_.rows().rowwise().squaredNorm());
  }
  // d' B d.
  double dHd() const { return (slopes() - gradient_).dot(point_ - origin_); }
  // Whether the outputs of a row do not interact.
  bool has_diagonal_rows() const { return rank_ == 0 && !shiftless_; }

  // B at these positions of the row-major point, if the Hessian is stored.
  bool has_entries() const { return hessian_.matrix(0) != nullptr; }
  // Whether one stored matrix is all of B for each output.
  bool has_one_block() const {
    return has_entries() && has_diagonal_rows() && hessian_.matrix(0) == hessian_.matrix(k_ - 1);
  }
  Symmetric entries(const Context& context, const std::vector<Index>& positions) const {
    const Index size = std::ssize(positions);
    Symmetric block;
    allocate(block, size, size);
    for_columns(context, size, [&](Index a) {
      const Index j = positions[a] / k_;
      const Index c = positions[a] % k_;
      const double* column = hessian_.matrix(c)->col(j).data();
      for (Index b = a; b < size; ++b) {
        block(b, a) = scale_ * (k_ == 1 ? column[positions[b]]
                                        : entry(j, c, positions[b] / k_, positions[b] % k_));
      }
    });
    if (rank_ == 0) return block;
    const Matrix left = corrections_(positions, Eigen::seqN(0, corrections_.cols()));
    const Matrix right = left * signs_.asDiagonal();
    blas::gemm(1, left.leftCols(rank_), right.leftCols(rank_).transpose(), 1, block);
    return block;
  }

  // The model that the point stands for, given the one at the origin.
  Model result(const Model& start) const {
    Model model = point_;
    for (Index c = 0; c < k_; ++c) {
      model.intercept()[c] +=
          start.intercept()[c] - hessian_.centre.dot(point_.coef().col(c) - origin_.coef().col(c));
    }
    return model;
  }

 private:
  // A loss that ignores a shift of all outputs has no curvature along it, whatever the blocks say.
  void remove_shift(double* row) const {
    Eigen::Map<Eigen::ArrayXd> values(row, k_);
    values -= values.mean();
  }

  void remove_shifts(Model& model) const {
    for (Index j = 0; j <= model.features() && shiftless_; ++j) remove_shift(&model.rows()(j, 0));
  }

  double entry(Index j, Index c, Index other_j, Index other_c) const {
    const auto in = [&](Index output) { return (*hessian_.matrix(output))(other_j, j); };
    double value = c == other_c ? in(c) : 0;
    if (!shiftless_) return value;
    for (Index output = 0; output < k_; ++output) value += in(output) / double(k_ * k_);
    return value - (in(c) + in(other_c)) / double(k_);
  }

  Model centred_gradient(Model g) const {
    g.centre_gradient(hessian_.centre);
    return g;
  }

  // For each pair, B loses (B s)(B s)' / (s' B s) and gains y y' / (s' y).
  void add_corrections(const LbfgsMemory& memory) {
    corrections_.setZero(origin_.all().size(), 2 * std::ssize(memory.pairs()));
    loadings_.setZero(corrections_.cols());
    signs_.setOnes(corrections_.cols());
    for (const LbfgsMemory::Pair& pair : memory.pairs()) {
      Model step = pair.step;
      step.centre(hessian_.centre);
      // From zero, so that a small step and its product lose no digits.
      const Model origin = std::exchange(origin_, Model(features(), k_));
      const Model gradient = std::exchange(gradient_, origin_);
      set_point(step);
      const Model product = slopes();
      origin_ = origin;
      gradient_ = gradient;
      if (!(product.dot(step) > 0)) continue;
      signs_[rank_] = -1;
      corrections_.col(rank_++) = product.all() / std::sqrt(product.dot(step));
      corrections_.col(rank_++) = centred_gradient(pair.change).all() / std::sqrt(pair.curvature);
      flat(diagonal_) += corrections_.col(rank_ - 1).array().square() -
                         corrections_.col(rank_ - 2).array().square();
    }
    if (corrections_.cols() > 0) set_point(origin_);
  }

  Hessian& hessian_;
  Index k_;
  bool has_intercept_;
  bool shiftless_;
  double scale_;
  Model origin_;
  Model gradient_;
  Model point_;
  Matrix diagonal_;
  Vector curvature_;
  Matrix corrections_;  // B = H + corrections diag(signs) corrections'
  RowVector signs_;
  RowVector loadings_;  // diag(signs) corrections' d
  Index rank_ = 0;
  Vector scratch_;
};

}  // namespace fenchel::detail
