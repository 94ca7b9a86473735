// A risk with a piecewise linear loss, in which the rows far from the breakpoint are pooled: those
// of one slope count as their mean, which is exact for as long as none of them crosses (Portnoy and
// Koenker 1997). It has a single output.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "fenchel/matrix/local/views.hpp"
#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

class PooledRows {
 public:
  // The rows of positive slope, of negative slope and of none come after those that are `kept`.
  static constexpr Index pools = 3;

  PooledRows(const Context& context, const Risk& all, const Indices& kept, const Matrix& slopes)
      : kept_(std::ssize(kept)),
        targets_(Vector::Zero(kept_ + pools)),
        weights_(targets_),
        offsets_(targets_),
        slopes_(Matrix::Zero(kept_ + pools, 1)) {
    const Indices place = positions_in(kept, all.n());
    const auto row_of = [&](Index i) {
      return place[i] >= 0 ? place[i] : kept_ + (slopes(i) > 0 ? 0 : slopes(i) < 0 ? 1 : 2);
    };
    for (Index i = 0; i < all.n(); ++i) {
      const Index row = row_of(i);
      const double weight = all.samples.weights()[i];
      weights_[row] += weight;
      targets_[row] += (row < kept_ ? 1 : weight) * all.samples.target(i, 0);
      offsets_[row] += (row < kept_ ? 1 : weight) * all.samples.offset(i, 0);
      slopes_(row) = slopes(i);
    }
    weights_.tail(pools) = weights_.tail(pools).cwiseMax(1e-200);
    targets_.tail(pools).array() /= weights_.tail(pools).array();
    offsets_.tail(pools).array() /= weights_.tail(pools).array();
    if (all.loss.traits.target == Target::class_or_rest) {
      targets_.tail(pools) << -1, 1, 1;
      offsets_[kept_ + 2] = 1e30;  // it only holds weight
    }
    // Rows of no slope have a mean that matters only in a tube, which they can leave on either
    // side.
    Matrix means(all.p(), all.loss.traits.tube > 0 ? pools : pools - 1);
    all.X.pass(all.context,
               {means.cols(), nullptr, means.data(), [&](Range rows, View block, Index) {
                  for (Index i = rows.begin; i < rows.end; ++i) {
                    const Index row = row_of(i);
                    if (row >= kept_ && row < kept_ + means.cols())
                      block(i - rows.begin, row - kept_) = all.samples.weights()[i] / weights_[row];
                  }
                }});
    auto lines = stacked(all, kept, means);
    lines->inherit_spare(all.X.shape().spare_bytes() / 2);
    X_ = std::make_unique<Local>(std::move(lines));
    samples_.emplace(all.loss, *X_, Values(targets_), Values(weights_), Values(offsets_));
    risk_.emplace(context, *X_, *samples_, all.has_intercept);
  }

  const Risk& risk() const { return *risk_; }
  // Those that were given, row by row.
  const Matrix& slopes() const { return slopes_; }

 private:
  std::unique_ptr<Lines> stacked(const Risk& all, const Indices& kept, const Matrix& means) const {
    const Index p = all.p();
    const auto for_kept = [&](auto visit) {
      read_lines(all.context, *all.X.lines(), Order::rows, {kept, {}}, [&](const LineReader& read) {
        LineBuffer buffer;
        for (Index row = read.part().begin; row < read.part().end; ++row)
          visit(row, read(row, buffer));
      });
    };
    if (!all.X.shape().sparse) {
      Eigen::MatrixXd values = Eigen::MatrixXd::Zero(p, kept_ + pools);
      for_kept([&](Index row, const Line& x) { values.col(row) = x.stored(); });
      values.middleCols(kept_, means.cols()) = means;
      return std::make_unique<OwnedDense>(std::move(values), Order::rows);
    }
    std::vector<double> values;
    Indices indices;
    std::vector<std::int64_t> ends{0};
    const auto append = [&](Index, const Line& x) {
      x.for_each([&](Index j, double value) {
        values.push_back(value);
        indices.push_back(std::int32_t(j));
      });
      ends.push_back(std::ssize(values));
    };
    for_kept(append);
    for (Index pool = 0; pool < means.cols(); ++pool)
      append(0, {Vector(means.col(pool)).data(), nullptr, p});
    if (means.cols() < pools) append(0, {});
    const Index count = std::ssize(values);
    return std::make_unique<OwnedSparse>(
        SparseArrays{Vector::Map(values.data(), count), Eigen::VectorXi::Map(indices.data(), count),
                     std::move(ends)},
        kept_ + pools, p, Order::rows);
  }

  Index kept_;
  Vector targets_;
  Vector weights_;
  Vector offsets_;
  Matrix slopes_;
  std::unique_ptr<Design> X_;
  std::optional<Samples> samples_;
  std::optional<Risk> risk_;
};

}  // namespace fenchel::detail
