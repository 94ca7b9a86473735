// An X whose columns are shared out among several processes. Every process has all of y and of the
// model: X w is a sum of n numbers over the processes, and X' u joins their pieces.
#pragma once

#include <utility>
#include <vector>

#include "fenchel/matrix/remote/blocks.hpp"
#include "fenchel/matrix/remote/operator.hpp"

namespace fenchel {

class SplitColumns : public Operator {
 public:
  // All processes construct theirs together.
  SplitColumns(const Communicator& comm, Blocks blocks)
      : Operator(detail::joint_shape(comm, blocks, Order::columns, Access::columns)),
        processes(comm),
        blocks(std::move(blocks)) {
    std::vector<double> ends;
    for (const Block& block : this->blocks) {
      ends.push_back(double(block.first));
      ends.push_back(double(block.first + block.X->cols()));
    }
    ends = comm.allgather(ends);
    for (std::size_t e = 0; e < ends.size(); e += 2)
      pieces_.push_back({Index(ends[e]), Index(ends[e + 1])});
  }

  void apply(const Context& context, ConstView w, View z) const override {
    flat(z).setZero();
    const auto add = [&](Range rows, View product, Index) {
      flat(View(&z(rows.begin, 0), rows.size(), z.cols())) += flat(product);
    };
    for (const Block& block : blocks) {
      context.poll();
      const ConstView own(w.data() + block.first * w.cols(), block.X->cols(), w.cols());
      if ((flat(own) != 0).any())
        block.X->pass(context.aside(), {w.cols(), own.data(), nullptr, add});
    }
    allreduce(&processes, z);
  }

  void apply_transposed(const Context& context, ConstView u, View g) const override {
    const auto fill = [&](Range rows, View part, Index) {
      flat(part) = flat(ConstView(u.data() + rows.begin * u.cols(), rows.size(), u.cols()));
    };
    for (const Block& block : blocks) {
      context.poll();
      block.X->pass(context.aside(), {u.cols(), nullptr, &g(block.first, 0), fill});
    }
    share(g);
  }

  Vector validate(const Context& context) const override {
    detail::validate_blocks(context, blocks, Order::columns);
    return {};
  }

  // Of an array with a row for each feature, fills in the rows that the other processes hold.
  void share(View array) const {
    const Index k = array.cols();
    std::vector<double> own;
    for (const Block& block : blocks) {
      const double* start = &array(block.first, 0);
      own.insert(own.end(), start, start + block.X->cols() * k);
    }
    const std::vector<double> all = processes.allgather(own);
    const double* next = all.data();
    for (const Range& piece : pieces_) {
      std::copy_n(next, piece.size() * k, &array(piece.begin, 0));
      next += piece.size() * k;
    }
  }

  const Communicator& processes;
  const Blocks blocks;

 private:
  Moments measure(const Context& context, const PerItem& weights) const override {
    Matrix both(cols(), 2);
    for (const Block& block : blocks) {
      const Moments own = block.X->moments(context, weights);
      both.middleRows(block.first, block.X->cols()) << own.mean, own.variance;
    }
    share(view(both));
    return {both.col(0), both.col(1)};
  }

  std::vector<Range> pieces_;  // the columns of every block, in the order of their processes
};

}  // namespace fenchel
