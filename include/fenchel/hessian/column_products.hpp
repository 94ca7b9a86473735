// Products with the risk's Hessian on some columns of a dense X that is stored by columns. The
// variables are those of `Hessian`. They serve steps, which prove nothing.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

class ColumnProducts {
 public:
  // `weights` are the samples' times their curvature. `centre` and `units`, which is about the
  // deviation, are those of the chosen columns.
  ColumnProducts(const Context& context, const Lines& X, const Indices& chosen, Matrix weights,
                 Vector centre, Vector units)
      : context_(context),
        lines_(chosen_columns(context, X, chosen, 0, 1)),
        weights_(std::move(weights)),
        centre_(std::move(centre)),
        units_(std::move(units)) {
    const Shape& shape = lines_->shape();
    if (sizeof(float) * double(shape.entries) < shape.spare_bytes() / 2) {
      copy_as_rows();
    } else {
      units_.setOnes();
    }
  }

  // Columns are read twice in a product, and rows once.
  double cost() const {
    return (lines_->shape().by_rows() ? 1 : 1.5) * cost::pass(lines_->shape(), weights_.cols());
  }

  Model times(Model d) const {
    const Index k = d.outputs();
    scale_rows(d.coef(), units_.data());
    d.uncentre(centre_);
    Model product(d.features(), k);
    PerWorker<RowVector> sums(context_.threads(), [&] { return zeros<RowVector>(1, k); });
    const auto weigh = [&](Range rows, View block, Index worker) {
      add_to_rows(block, d.intercept().data());
      flat(block) *= flat(rows_of(weights_, rows));
      sums[worker] += column_sums(read(block));
    };
    run_pass(context_, *lines_, {k, d.coef().data(), product.coef().data(), weigh});
    product.intercept() = sums.total();
    product.centre_gradient(centre_);
    scale_rows(product.coef(), units_.data());
    return product;
  }

 private:
  // Floats by rows are a quarter of the traffic. Once centred and scaled, they hold any column.
  void copy_as_rows() {
    constexpr Index strip = 16;       // columns, which fill a cache line of each row
    constexpr double largest = 1e30;  // a row without weight may have any size
    const Index n = lines_->rows();
    const Index p = lines_->cols();
    allocate(copy_, p, n);
    const Index workers = context_.workers_for(double(n * p));
    context_.for_blocks({0, p}, strip, workers, [&](Range columns, Index) {
      Eigen::ArrayXXf panel(n, columns.size());
      LineBuffer buffer;
      for (Index j = columns.begin; j < columns.end; ++j) {
        const Line x = lines_->column(j, buffer);
        const auto scaled = (x.stored() - centre_[j]) * (1 / units_[j]);
        panel.col(j - columns.begin) = scaled.min(largest).max(-largest).cast<float>();
      }
      for (Index i = 0; i < n; ++i) {
        float* __restrict row = &copy_(columns.begin, i);
        for (Index j = 0; j < columns.size(); ++j) row[j] = panel(i, j);
      }
    });
    context_.count_work(double(n * p));
    centre_.setZero();
    lines_ = std::make_unique<DenseLines<float>>(copy_.data(), n, p);
  }

  const Context& context_;
  Eigen::ArrayXXf copy_;
  std::unique_ptr<Lines> lines_;
  Matrix weights_;
  Vector centre_;
  Vector units_;
};

}  // namespace fenchel::detail
