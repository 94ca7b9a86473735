// The blocks of a cluster's matrix that one process holds.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>
#include <vector>

#include "fenchel/core/communicator.hpp"
#include "fenchel/matrix/local/views.hpp"

namespace fenchel {

struct Block {
  std::unique_ptr<Design> X;
  Index first = 0;  // its first row, or column, in the whole matrix
};

using Blocks = std::vector<Block>;

namespace detail {

// The blocks of all processes as one matrix, split along `kind`. Every plan is made from this
// shape, so that all processes make the same one.
inline Shape joint_shape(const Communicator& comm, const Blocks& blocks, Order kind, Access access,
                         double spare_bytes = 0) {
  require(!blocks.empty(), "each process needs a block of X");
  std::array<double, 4> sums{};
  auto& [lines, entries, bytes, dense_blocks] = sums;
  for (const Block& block : blocks) {
    const Shape& own = block.X->shape();
    lines += double(kind == Order::rows ? own.rows : own.cols);
    entries += double(own.entries);
    bytes += own.bytes();
    dense_blocks += own.sparse ? 0 : 1;
  }
  comm.allreduce(sums);
  const bool by_rows = kind == Order::rows;
  return {.rows = by_rows ? Index(lines) : blocks[0].X->rows(),
          .cols = by_rows ? blocks[0].X->cols() : Index(lines),
          .sparse = by_rows && dense_blocks == 0,
          .entries = Index(entries),
          .entry_bytes = Index(bytes / std::max(entries, 1.0)),
          .inherited_spare =
              spare_bytes > 0 ? spare_bytes : Shape::spare_beside(bytes / double(comm.size)),
          .access = access,
          .row_holders = by_rows ? comm.size : 1};
}

inline void validate_blocks(const Context& context, const Blocks& blocks, Order kind) {
  for (const Block& block : blocks) {
    try {
      block.X->validate(context);
    } catch (const DuplicateEntries&) {
      throw;
    } catch (const std::invalid_argument& error) {
      refuse(error.what(), ", in the block that starts at ",
             kind == Order::rows ? "row " : "column ", block.first);
    }
  }
}

}  // namespace detail
}  // namespace fenchel
