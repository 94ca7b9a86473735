// An X whose rows are shared out among a team. Its shape is the whole matrix's, but an array with
// an entry for each sample has only the rows that this member holds, and never travels.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "fenchel/backends/blocks.hpp"
#include "fenchel/data/columns.hpp"
#include "fenchel/data/moments.hpp"
#include "fenchel/data/row_products.hpp"
#include "fenchel/data/sweep.hpp"

namespace fenchel {

class SplitRows : public Remote {
 public:
  // All members construct theirs together.
  SplitRows(const Team& team, Blocks blocks)
      : Remote(detail::joint_shape(team, blocks, Order::rows, Access::rows)),
        team_(team),
        blocks_(std::move(blocks)) {
    for (const Block& block : blocks_) held_rows_ += block.X->rows();
  }

  const Team* team() const override { return &team_; }
  Index held_rows() const override { return held_rows_; }

  void for_parts(const PartJob& job) const override {
    Index first = 0;
    for (const Block& block : blocks_) {
      job(*block.X, {first, first + block.X->rows()});
      first += block.X->rows();
    }
  }

  std::unique_ptr<Design> alongside(std::unique_ptr<Design> held) const override {
    Blocks one(1);
    one[0].X = std::move(held);
    return std::make_unique<SplitRows>(team_, std::move(one));
  }

  void validate(const Context& context) const override {
    detail::validate_sparse_blocks(context, blocks_, Order::rows);
  }

  void run(const Context& context, const Sweep& sweep) const override {
    const Context uncounted = context.aside();
    View sum(sweep.adjoint, sweep.adjoint ? cols() : 0, sweep.outputs);
    Matrix own(blocks_.size() > 1 ? sum.rows() : 0, sweep.outputs);
    for_parts([&](const Design& part, Range held) {
      context.poll();
      const auto visit = [&](Range rows, View block, Index worker) {
        sweep.visit({held.begin + rows.begin, held.begin + rows.end}, block, worker);
      };
      const bool adds = sweep.adjoint && held.begin > 0;
      fenchel::run(uncounted, part,
                   {sweep.outputs, sweep.coef, adds ? own.data() : sweep.adjoint, visit});
      if (adds) flat(sum) += flat(own);
    });
    add_up(&team_, sum);
  }

  // The variance is the mean of the parts' variances, plus the variance of their means.
  Moments column_moments(const Context& context, const PerItem& weights) const override {
    double mass = 0;
    Vector mean = Vector::Zero(cols());
    Vector squares = Vector::Zero(cols());
    for_parts([&](const Design& part, Range held) {
      const auto own = Eigen::Map<const Vector>(weights.data(), weights.is_uniform() ? 0 : held.end)
                           .tail(weights.is_uniform() ? 0 : held.size());
      const double added = weights.is_uniform() ? weights[0] * double(held.size()) : own.sum();
      // A part without weight is still read, so that NaN in it shows.
      const Moments moments = fenchel::column_moments(
          context, part,
          weights.is_uniform() || added == 0 ? 1 / double(held.size()) : PerItem(own / added));
      const double share = added > 0 ? added / (mass + added) : 0;
      squares += added * moments.variance + mass * share * (moments.mean - mean).cwiseAbs2();
      mean += share * (moments.mean - mean);
      mass += added;
    });
    Vector sums(cols() + 1);
    sums << mass * mean, mass;
    add_up(&team_, sums);
    const Vector joint = sums.head(cols()) / sums[cols()];
    squares += mass * (mean - joint).cwiseAbs2();
    add_up(&team_, squares);
    return {joint, (squares.array() <= 1e-28 * joint.array().square()).select(0, squares)};
  }

  Vector row_norms(const Context& context, const Vector& metric,
                   const Vector& centre) const override {
    Vector norms(held_rows_);
    for_parts([&](const Design& part, Range held) {
      norms.segment(held.begin, held.size()) = fenchel::row_norms(context, part, metric, centre);
    });
    return norms;
  }

  Symmetric row_products(const Context& context, const WeightedLines& rows,
                         const RowScaling* scaling) const override {
    const Index size = cols() + 1;
    const auto for_columns = [&](auto visit) {  // of the lower triangle, packed
      for (Index j = 0, start = 0; j < size; start += size - j++) visit(j, start, size - j);
    };
    Vector packed = Vector::Zero(size * (size + 1) / 2);
    Index next = 0;
    for_parts([&](const Design& part, Range held) {
      WeightedLines own;
      for (; next < rows.size() && rows.lines[next] < held.end; ++next)
        own.add(rows.lines[next] - held.begin, rows.weights[next]);
      if (own.size() == 0) return;
      const Symmetric sums = fenchel::row_products(context, part, own, scaling);
      for_columns([&](Index j, Index start, Index length) {
        packed.segment(start, length) += sums.col(j).tail(length);
      });
    });
    add_up(&team_, packed);
    auto sums = zeros<Symmetric>(size, size);
    for_columns([&](Index j, Index start, Index length) {
      sums.col(j).tail(length) = packed.segment(start, length);
    });
    return sums;
  }

  std::unique_ptr<Design> select_columns(const Context& context, const Indices& chosen,
                                         double spare_bytes) const override {
    Blocks narrow;
    for (const Block& block : blocks_) {
      const double share = double(block.X->rows()) / double(held_rows_);
      narrow.push_back(
          {fenchel::select_columns(context, *block.X, chosen, share * spare_bytes), block.first});
    }
    auto columns = std::make_unique<SplitRows>(team_, std::move(narrow));
    columns->inherit_spare(shape().spare_bytes() / 2);
    return columns;
  }

 private:
  const Team& team_;
  Blocks blocks_;
  Index held_rows_ = 0;
};

}  // namespace fenchel
