// An X whose rows are shared out among several processes. Its shape is the whole matrix's, but an
// array with an entry for each sample has only the rows that this process holds, and never travels.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "fenchel/matrix/remote/blocks.hpp"

namespace fenchel {

class SplitRows : public Design {
 public:
  // All processes construct theirs together.
  SplitRows(const Communicator& comm, Blocks blocks, double spare_bytes = 0)
      : Design(detail::joint_shape(comm, blocks, Order::rows, Access::rows, spare_bytes)),
        comm_(comm),
        blocks_(std::move(blocks)) {
    for (const Block& block : blocks_) held_rows_ += block.X->rows();
  }

  const Communicator* communicator() const override { return &comm_; }
  Index held_rows() const override { return held_rows_; }
  std::vector<Field> fields() const override { return blocks_[0].X->fields(); }

  void for_parts(const PartJob& job) const override {
    for_blocks([&](const Design& part, Range held) { job(*part.lines(), held); });
  }

  std::unique_ptr<Design> alongside(std::unique_ptr<Design> held) const override {
    Blocks one(1);
    one[0].X = std::move(held);
    return std::make_unique<SplitRows>(comm_, std::move(one));
  }

  Vector validate(const Context& context) const override {
    detail::validate_blocks(context, blocks_, Order::rows);
    return {};
  }

  void run(const Context& context, const Pass& pass) const override {
    const Context uncounted = context.aside();
    View sum(pass.adjoint, pass.adjoint ? cols() : 0, pass.outputs);
    Matrix own(blocks_.size() > 1 ? sum.rows() : 0, pass.outputs);
    for_blocks([&](const Design& part, Range held) {
      context.poll();
      const auto visit = [&](Range rows, View block, Index worker) {
        pass.visit({held.begin + rows.begin, held.begin + rows.end}, block, worker);
      };
      const bool adds = pass.adjoint && held.begin > 0;
      part.pass(uncounted, {pass.outputs, pass.coef, adds ? own.data() : pass.adjoint, visit});
      if (adds) flat(sum) += flat(own);
    });
    allreduce(&comm_, sum);
  }

  // The variance is the mean of the parts' variances, plus the variance of their means.
  Moments moments(const Context& context, const PerItem& weights) const override {
    const Vector all = weights.all(held_rows_);
    double mass = 0;
    Vector mean = Vector::Zero(cols());
    Vector squares = Vector::Zero(cols());
    for_blocks([&](const Design& part, Range held) {
      const Vector own = all.segment(held.begin, held.size());
      const double added = own.sum();
      // A part without weight is still read, so that NaN in it shows.
      const Moments moments =
          part.moments(context, added == 0 ? 1 / double(held.size()) : PerItem(own / added));
      const double share = added > 0 ? added / (mass + added) : 0;
      squares += added * moments.variance + mass * share * (moments.mean - mean).cwiseAbs2();
      mean += share * (moments.mean - mean);
      mass += added;
    });
    Vector sums(cols() + 1);
    sums << mass * mean, mass;
    allreduce(&comm_, sums);
    const Vector joint = sums.head(cols()) / sums[cols()];
    squares += mass * (mean - joint).cwiseAbs2();
    allreduce(&comm_, squares);
    return {joint, (squares.array() <= 1e-28 * joint.array().square()).select(0, squares)};
  }

  Vector row_norms(const Context& context, const Vector& metric,
                   const Vector& centre) const override {
    Vector norms(held_rows_);
    for_blocks([&](const Design& part, Range held) {
      norms.segment(held.begin, held.size()) = part.row_norms(context, metric, centre);
    });
    return norms;
  }

  Symmetric gram(const Context& context, const WeightedLines& rows,
                 const RowScaling* scaling) const override {
    const Index size = cols() + 1;
    const auto for_columns = [&](auto visit) {  // of the lower triangle, packed
      for (Index j = 0, start = 0; j < size; start += size - j++) visit(j, start, size - j);
    };
    Vector packed = Vector::Zero(size * (size + 1) / 2);
    Index next = 0;
    for_blocks([&](const Design& part, Range held) {
      WeightedLines own;
      for (; next < rows.size() && rows.lines[next] < held.end; ++next)
        own.add(rows.lines[next] - held.begin, rows.weights[next]);
      if (own.size() == 0) return;
      const Symmetric sums = part.gram(context, own, scaling);
      for_columns([&](Index j, Index start, Index length) {
        packed.segment(start, length) += sums.col(j).tail(length);
      });
    });
    allreduce(&comm_, packed);
    auto sums = zeros<Symmetric>(size, size);
    for_columns([&](Index j, Index start, Index length) {
      sums.col(j).tail(length) = packed.segment(start, length);
    });
    return sums;
  }

  std::unique_ptr<Design> select_columns(const Context& context, const Indices& chosen,
                                         double spare_bytes,
                                         const PerItem& /*weights*/) const override {
    Blocks narrow;
    for (const Block& block : blocks_) {
      const double share = double(block.X->rows()) / double(held_rows_);
      narrow.push_back(
          {block.X->select_columns(context, chosen, share * spare_bytes, 1), block.first});
    }
    return std::make_unique<SplitRows>(comm_, std::move(narrow), shape().spare_bytes() / 2);
  }

 private:
  void for_blocks(const std::function<void(const Design&, Range held)>& job) const {
    Index first = 0;
    for (const Block& block : blocks_) {
      job(*block.X, {first, first + block.X->rows()});
      first += block.X->rows();
    }
  }

  const Communicator& comm_;
  Blocks blocks_;
  Index held_rows_ = 0;
};

}  // namespace fenchel
