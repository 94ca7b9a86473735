// The common-directions method (Wang, Lee and Lin 2019): Newton steps in the span of past
// gradients. Their products with X are kept, so the problem in that span is a small dense one of
// the same kind, and a step in it costs no pass over X.
//
// It minimises a smooth risk plus a ridge over w = P t, and adds each new gradient to P.
#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "fenchel/matrix/local/views.hpp"
#include "fenchel/solvers/common/gap_estimate.hpp"
#include "fenchel/solvers/newton/quasi_newton.hpp"

namespace fenchel::detail {

// The directions are orthonormal under the ridge, which is then a plain one in their coordinates.
// All outputs share them, each adds its own gradient, and the intercept is always free.
class CommonDirections : public Solver {
 public:
  CommonDirections(const Problem& problem, Model start, const SolverSettings& settings)
      : problem_(problem),
        risk_(problem.risk),
        has_ridge_(problem.penalty.terms.l2.max() > 0),
        metric_(has_ridge_ ? problem.penalty.terms.l2 : PerItem(1)),
        inner_iterations_(Index(settings.option("inner_iterations", 1))),
        capacity_(capacity_for(risk_, Index(settings.option("directions", 50)))),
        directions_(capacity_, risk_.p()),
        products_(risk_.held_rows(), capacity_),
        coordinates_(Matrix::Zero(capacity_, risk_.k())),
        model_(std::move(start)) {
    require(!has_ridge_ || metric_.min() > 0,
            "solver 'common-directions' needs a penalty_factor without zeros");
    add_directions(read(model_.coef()));
    Matrix scaled = model_.coef();
    metric_.scale(view(scaled));
    for (Index d = 0; d < count_; ++d) coordinates_.row(d) = directions_.row(d).lazyProduct(scaled);
    risk_.evaluate(model_, at_);
  }

  bool advance() override {
    if (count_ + risk_.k() > capacity_ && capacity_ < risk_.p()) keep_recent_iterates();
    Matrix gradient = at_.gradient.coef();
    metric_.divide(view(gradient));
    add_directions(read(gradient));  // the ridge's gradient is in the span already
    const double decrease = minimise_in_span();
    recent_.push_front(coordinates_);
    if (std::ssize(recent_) > std::max<Index>(2, capacity_ / risk_.k() / 3)) recent_.pop_back();
    blas::gemm(1, directions_.topRows(count_).transpose(), coordinates_.topRows(count_), 0,
               model_.coef());
    const Model old_gradient = at_.gradient;
    risk_.evaluate(model_, at_);
    decrease_ = decrease;
    return (at_.gradient.all() != old_gradient.all()).any();
  }

  const Model& model() const override { return model_; }
  Evidence evidence() const override { return {.evaluation = &at_}; }
  std::optional<Forecast> forecast() const override {
    return Forecast{has_ridge_ ? estimate_gap(problem_, model_, at_, nullptr) : decrease_,
                    problem_.excess(model_, at_)};
  }

 private:
  // Up to `wanted` directions for each output, as memory allows. A restart needs three.
  static Index capacity_for(const Risk& risk, Index wanted) {
    // A restart holds a third of the directions twice.
    const double bytes_each = 8 * (double(risk.n()) + 4.0 / 3 * double(risk.p()));
    const auto affordable = Index(risk.X.shape().spare_bytes() / bytes_each) / risk.k();
    return std::min(risk.p(), std::max<Index>(3, std::min(wanted, affordable)) * risk.k());
  }

  // Gram-Schmidt, twice over, against the first `count` rows of `basis`. False if nothing is left.
  static bool orthonormalise(Matrix& basis, Index count, const PerItem& metric) {
    const auto scaled = [&] {
      RowVector copy = basis.row(count);
      metric.scale({copy.data(), copy.size(), 1});
      return copy;
    };
    const double before = scaled().dot(basis.row(count));
    for (int round = 0; round < 2; ++round) {
      const RowVector weighted = scaled();
      for (Index d = 0; d < count; ++d)
        basis.row(count) -= weighted.dot(basis.row(d)) * basis.row(d);
    }
    const double after = scaled().dot(basis.row(count));
    if (!(after > 1e-26 * before)) return false;
    basis.row(count) /= std::sqrt(after);
    return true;
  }

  // The new parts of these columns, and their products with X in one pass.
  void add_directions(ConstView columns) {
    const Index first = count_;
    for (Index c = 0; c < columns.cols() && count_ < capacity_; ++c) {
      directions_.row(count_) = columns.col(c);
      count_ += orthonormalise(directions_, count_, metric_);
    }
    const Index added = count_ - first;
    if (added == 0) return;
    const Matrix fresh = directions_.middleRows(first, added).transpose();
    risk_.X.pass(risk_.context, {added, fresh.data(), nullptr, [&](Range rows, View block, Index) {
                                   products_.block(rows.begin, first, rows.size(), added) = block;
                                 }});
  }

  // Returns the decrease.
  double minimise_in_span() {
    const Context context = risk_.context.aside();  // these are not passes over X
    const auto span = risk_.X.alongside(std::make_unique<Dense<double>>(
        products_.data(), products_.rows(), count_, Order::rows, capacity_));
    const Risk risk(context, *span, risk_.samples, risk_.has_intercept);
    const Penalty ridge(Terms{.l2 = has_ridge_ ? 1 : 0});
    Model start(count_, risk_.k());
    start.coef() = coordinates_.topRows(count_);
    start.intercept() = model_.intercept();
    QuasiNewton newton({risk, ridge}, start,
                       {.is_near_optimum = true, .wants_exact_curvature = true});
    const Forecast before = *newton.forecast();
    for (Index step = 0; step < inner_iterations_ && newton.advance(); ++step) {
      if (newton.forecast()->gap < 1e-6 * std::min(before.gap, before.excess)) break;
    }
    coordinates_.topRows(count_) = newton.model().coef();
    model_.intercept() = newton.model().intercept();
    return std::abs(before.excess - newton.forecast()->excess);
  }

  // At the cap, the span shrinks to that of the last iterates (Lee, Wang and Lin 2022).
  void keep_recent_iterates() {
    Matrix basis(std::ssize(recent_) * risk_.k() + 1, count_);
    Index kept = 0;
    for (const Matrix& iterate : recent_) {
      for (Index c = 0; c < risk_.k(); ++c) {
        basis.row(kept) = iterate.col(c).head(count_);
        kept += orthonormalise(basis, kept, 1);
      }
    }
    directions_.topRows(kept) = blas::product(basis.topRows(kept), directions_.topRows(count_));
    constexpr Index block_rows = 1024;  // so that there is no second copy of the products
    risk_.context.for_blocks({0, products_.rows()}, block_rows, 1, [&](Range rows, Index) {
      View some = rows_of(products_, rows);
      some.leftCols(kept) = blas::product(some.leftCols(count_), basis.topRows(kept).transpose());
    });
    for (Matrix& iterate : recent_) {
      const Matrix old = iterate.topRows(count_);
      iterate.setZero();
      iterate.topRows(kept) = basis.topRows(kept).lazyProduct(old);
    }
    coordinates_ = recent_.front();
    count_ = kept;
  }

  Problem problem_;
  const Risk& risk_;
  bool has_ridge_;
  PerItem metric_;
  Index inner_iterations_;
  Index capacity_;
  Index count_ = 0;
  Matrix directions_;  // one in each row
  Matrix products_;    // X times each, in the columns
  Matrix coordinates_;
  std::deque<Matrix> recent_;  // the coordinates of the last iterates, newest first
  Model model_;
  Evaluation at_;
  double decrease_ = infinity;
};

}  // namespace fenchel::detail
