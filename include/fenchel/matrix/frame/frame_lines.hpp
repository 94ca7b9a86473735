// The storage of a frame, which stands for its one-hot matrix. Products read a run of rows of each
// block in turn.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "fenchel/matrix/frame/factor_products.hpp"
#include "fenchel/matrix/local/columns.hpp"

namespace fenchel {

class FrameLines final : public Lines {
 public:
  using Kind = FrameBlock::Kind;

  // Solvers see either dense columns or sparse rows.
  FrameLines(FrameBlocks blocks, Index rows, bool is_dense)
      : Lines(shape_of(blocks, rows, is_dense)), blocks_(std::move(blocks)) {
    for (const FrameBlock& block : blocks_) {
      starts_.push_back(starts_.back() + block.width);
      if (block.sparse) sparse_.push_back(block.sparse.get());
    }
  }

  const FrameBlocks& blocks() const { return blocks_; }
  Range columns_of(Index b) const { return {starts_[b], starts_[b + 1]}; }
  bool has_sparse_blocks() const { return !sparse_.empty(); }

  void multiply(const Tile& tile, Index k, const double* w, double* z) const override {
    if (wants_panels(tile, k)) return detail::multiply_by_panels(*this, tile, k, w, z);
    std::array<double, FactorRun::most_rows> buffer;
    for_blocks_of_runs(tile, [&](const FrameBlock& block, Index place, Range rows) {
      double* out = z + (rows.begin - tile.rows.begin) * k;
      if (block.kind == Kind::sparse) {
        block.sparse->multiply({rows, {0, block.width}}, k, w + place * k, out);
      } else if (block.kind == Kind::numbers) {
        add_outer(block.line(rows, buffer.data()), w + place * k, k, out);
      } else {
        FactorRun(block, rows, place, tile.cols.size()).multiply(k, w, out);
      }
    });
  }

  void multiply_transposed(const Tile& tile, Index k, const double* u, double* g) const override {
    if (wants_panels(tile, k)) return detail::multiply_transposed_by_panels(*this, tile, k, u, g);
    std::array<double, FactorRun::most_rows> buffer;
    SumsByLevel sums(k, g);
    for_blocks_of_runs(tile, [&](const FrameBlock& block, Index place, Range rows) {
      const double* in = u + (rows.begin - tile.rows.begin) * k;
      if (block.kind == Kind::sparse) {
        block.sparse->multiply_transposed({rows, {0, block.width}}, k, in, g + place * k);
      } else if (block.kind == Kind::numbers) {
        add_products(block.line(rows, buffer.data()), in, k, g + place * k);
      } else {
        sums.add(in, block, rows, place, tile.cols.size());
      }
    });
    sums.finish();
  }

  Line line(Order kind, Index i, LineBuffer& buffer) const override {
    if (kind == Order::columns) return column_at(i, buffer);
    const Line x = sparse_row(i, buffer);
    if (shape().sparse) return x;
    // Each entry moves to its column, which is never to its left.
    Index end = cols();
    for (Index e = x.size - 1; e >= 0; end = x.indices[e--]) {
      const double value = x.values[e];
      std::fill(buffer.values.data() + x.indices[e], buffer.values.data() + end, 0.0);
      buffer.values[x.indices[e]] = value;
    }
    std::fill_n(buffer.values.data(), end, 0.0);
    return {buffer.values.data(), nullptr, cols()};
  }

  std::unique_ptr<Lines> absolute() const override {
    if (!shape().has_codes) return nullptr;
    FrameBlocks blocks = blocks_;
    for (FrameBlock& block : blocks) {
      if (block.kind == Kind::numbers) block.cells = std::make_shared<AbsoluteCells>(block.cells);
    }
    return std::make_unique<FrameLines>(std::move(blocks), rows(), false);
  }

  double at(Index line, Index place) const override {
    if (shape().sparse) return Lines::at(line, place);
    const Index b = block_of(line);
    if (blocks_[b].kind == Kind::numbers) return blocks_[b].cells->at(place);
    return double(blocks_[b].level_at(place) == line - starts_[b]);
  }

  Index entries_before(Index line) const override {
    if (!shape().sparse) return line * rows();
    Index entries = line * (std::ssize(blocks_) - std::ssize(sparse_));
    for (const Lines* block : sparse_) entries += block->entries_before(line);
    return entries;
  }

  // The codes are checked here too, since a column cannot be read before they are.
  void check_offsets() const override {
    for (const Lines* block : sparse_) block->check_offsets();
    for_blocks_of_runs(
        {{0, rows()}, {0, cols()}}, [](const FrameBlock& block, Index place, Range rows) {
          require(block.kind != Kind::factor || FactorRun(block, rows, 0, 0).has_valid_codes(),
                  "X has a missing value, or a code out of range, in the factor at column ", place);
        });
  }
  bool check_indices(Range lines) const override {
    bool ascending = true;
    for (const Lines* block : sparse_) ascending &= block->check_indices(lines);
    return ascending;
  }

 private:
  static Shape shape_of(const FrameBlocks& blocks, Index rows, bool is_dense) {
    Shape shape{
        .rows = rows, .order = is_dense ? Order::columns : Order::rows, .sparse = !is_dense};
    double bytes = 0;
    shape.has_codes = !is_dense;
    for (const FrameBlock& block : blocks) {
      shape.cols += block.width;
      shape.entries += block.sparse ? block.sparse->shape().entries : rows;
      bytes +=
          block.sparse ? block.sparse->shape().bytes() : double(rows * block.cells->cell_bytes());
      if (block.sparse) shape.has_codes = false;
    }
    if (is_dense) shape.entries = rows * shape.cols;
    shape.entry_bytes =
        std::max<Index>(is_dense ? 4 : 1, Index(bytes) / std::max<Index>(shape.entries, 1));
    shape.inherited_spare = Shape::spare_beside(bytes);
    return shape;
  }

  // Calls job(block, the place of its first column in the tile, rows).
  template <class Job>
  void for_blocks_of_runs(const Tile& tile, Job job) const {
    for (Index first = tile.rows.begin; first < tile.rows.end; first += FactorRun::most_rows) {
      const Range rows{first, std::min(first + FactorRun::most_rows, tile.rows.end)};
      for (Index b = block_of(tile.cols.begin); starts_[b] < tile.cols.end; ++b)
        job(blocks_[b], starts_[b] - tile.cols.begin, rows);
    }
  }

  Index block_of(Index column) const {
    return std::ranges::upper_bound(starts_, column) - starts_.begin() - 1;
  }
  bool wants_panels(const Tile& tile, Index k) const {
    return k > 1 && !shape().sparse && tile.cols.size() > 1;
  }

  Line column_at(Index j, LineBuffer& buffer) const {
    const FrameBlock& block = blocks_[block_of(j)];
    buffer.values.resize(rows());
    if (block.kind == Kind::numbers) return block.line({0, rows()}, buffer.values.data());
    const double one = 1;
    std::ranges::fill(buffer.values, 0.0);
    multiply({{0, rows()}, {j, j + 1}}, 1, &one, buffer.values.data());
    return {buffer.values.data(), nullptr, rows()};
  }

  Line sparse_row(Index i, LineBuffer& buffer) const {
    const Index most = 1 + (shape().sparse ? entries_before(i + 1) - entries_before(i) : cols());
    if (std::ssize(buffer.values) < most) buffer.values.resize(most);
    if (std::ssize(buffer.indices) < most) buffer.indices.resize(most);
    Index size = 0;
    const auto add = [&](Index column, double value) {
      buffer.indices[size] = std::int32_t(column);
      buffer.values[size++] = value;
    };
    LineBuffer part;
    for (Index b = 0; b < std::ssize(blocks_); ++b) {
      if (blocks_[b].kind == Kind::numbers) {
        add(starts_[b], blocks_[b].cells->at(i));
      } else if (blocks_[b].kind == Kind::sparse) {
        blocks_[b].sparse->row(i, part).for_each(
            [&](Index j, double x) { add(starts_[b] + j, x); });
      } else if (const Index level = blocks_[b].level_at(i); level >= 0) {
        add(starts_[b] + level, 1);
      }
    }
    return {buffer.values.data(), buffer.indices.data(), size};
  }

  FrameBlocks blocks_;
  std::vector<Index> starts_{0};
  std::vector<const Lines*> sparse_;
};

}  // namespace fenchel
