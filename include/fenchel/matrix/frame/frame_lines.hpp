// The storage of a frame, which stands for its one-hot matrix. Products read a run of rows of each
// block in turn, and a factor adds one coefficient to each row, with nothing to multiply.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "fenchel/matrix/frame/blocks.hpp"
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
      covers_rows_.push_back(std::ranges::count(block.levels, -1) == 0);
      if (block.sparse) sparse_.push_back(block.sparse.get());
    }
  }

  const FrameBlocks& blocks() const { return blocks_; }
  Range columns_of(Index b) const { return {starts_[b], starts_[b + 1]}; }
  bool has_sparse_blocks() const { return !sparse_.empty(); }

  // The level of each of these rows in a factor, or -1.
  void levels(Index b, Selection rows, std::int32_t* __restrict out) const {
    blocks_[b].codes(rows, out);
    if (blocks_[b].levels.empty()) return;
    const std::int32_t* __restrict level = blocks_[b].levels.data();
    for (Index r = 0; r < rows.size; ++r) out[r] = level[out[r]];
  }

  void multiply(const Tile& tile, Index k, const double* w, double* z) const override {
    if (wants_panels(tile, k)) return detail::multiply_by_panels(*this, tile, k, w, z);
    Run run;
    Run::Places codes;
    for_runs(tile, [&](Range rows) {
      double* __restrict out = z + (rows.begin - tile.rows.begin) * k;
      for_blocks(tile, [&](Index b, Index place) {
        const FrameBlock& block = blocks_[b];
        if (block.kind == Kind::sparse) {
          block.sparse->multiply({rows, {0, block.width}}, k, w + place * k, out);
        } else if (block.kind == Kind::numbers) {
          add_outer(numbers(b, rows, run), w + place * k, k, out);
        } else if (const auto found = levels(b, rows, codes); k == 1 && is_whole(b, tile)) {
          for (Index r = 0; r < rows.size(); ++r) out[r] += w[place + found[r]];
        } else {
          add_rows(list_ones(found, place, tile, run), k, w, run.columns, out, run.rows);
        }
      });
    });
  }

  void multiply_transposed(const Tile& tile, Index k, const double* u, double* g) const override {
    if (wants_panels(tile, k)) return detail::multiply_transposed_by_panels(*this, tile, k, u, g);
    Run run;
    std::array<Run::Places, most_at_once> waiting;
    std::array<double*, most_at_once> sums{};
    for_runs(tile, [&](Range rows) {
      const double* in = u + (rows.begin - tile.rows.begin) * k;
      Index count = 0;
      for_blocks(tile, [&](Index b, Index place) {
        const FrameBlock& block = blocks_[b];
        if (block.kind == Kind::sparse) {
          block.sparse->multiply_transposed({rows, {0, block.width}}, k, in, g + place * k);
        } else if (block.kind == Kind::numbers) {
          add_products(numbers(b, rows, run), in, k, g + place * k);
        } else if (const auto found = levels(b, rows, waiting[count]); k == 1 && is_sorted(found)) {
          add_by_stretch(found, in, place, tile.cols.size(), g);
        } else if (k == 1 && is_whole(b, tile)) {
          sums[count++] = g + place;
          if (count == most_at_once)
            add_by_level(std::exchange(count, 0), rows.size(), in, waiting, sums);
        } else {
          add_rows(list_ones(found, place, tile, run), k, in, run.rows, g, run.columns);
        }
      });
      add_by_level(count, rows.size(), in, waiting, sums);
    });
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

  double at(Index line, Index place) const override {
    if (shape().sparse) return Lines::at(line, place);
    const Index b = block_of(line);
    if (blocks_[b].kind == Kind::numbers) return blocks_[b].cells->at(place);
    return double(level_at(b, place) == line - starts_[b]);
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
    Run run;
    for (Index b = 0; b < std::ssize(blocks_); ++b) {
      if (blocks_[b].kind != Kind::factor) continue;
      for_runs({{0, rows()}, {}}, [&](Range some) {
        blocks_[b].codes(some, run.columns.data());
        std::uint32_t largest = 0;
        for (Index r = 0; r < some.size(); ++r)
          largest = std::max(largest, std::uint32_t(run.columns[r]));
        require(largest < blocks_[b].count_of_codes(), "X has a missing value, or a code out of ",
                "range, in the factor at column ", starts_[b]);
      });
    }
  }
  bool check_indices(Range lines) const override {
    bool ascending = true;
    for (const Lines* block : sparse_) ascending &= block->check_indices(lines);
    return ascending;
  }

 private:
  static constexpr Index run_rows = 512;  // so that a run's buffers stay in the first cache
  // A sum by level waits for the last one of that level, so several factors take turns.
  static constexpr Index most_at_once = 4;

  struct Run {
    using Places = std::array<std::int32_t, run_rows>;
    std::array<double, run_rows> numbers;
    Places rows;
    Places columns;
  };

  using Levels = std::span<const std::int32_t>;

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

  template <class Job>
  static void for_runs(const Tile& tile, Job job) {
    for (Index first = tile.rows.begin; first < tile.rows.end; first += run_rows)
      job(Range{first, std::min(first + run_rows, tile.rows.end)});
  }

  // Calls job(block, the place of its first column in the tile).
  template <class Job>
  void for_blocks(const Tile& tile, Job job) const {
    for (Index b = block_of(tile.cols.begin); starts_[b] < tile.cols.end; ++b)
      job(b, starts_[b] - tile.cols.begin);
  }

  Index block_of(Index column) const {
    return std::ranges::upper_bound(starts_, column) - starts_.begin() - 1;
  }
  bool wants_panels(const Tile& tile, Index k) const {
    return k > 1 && !shape().sparse && tile.cols.size() > 1;
  }
  // Whether every row has a 1 in this factor, within the tile.
  bool is_whole(Index b, const Tile& tile) const {
    return covers_rows_[b] && starts_[b] >= tile.cols.begin && starts_[b + 1] <= tile.cols.end;
  }

  Line numbers(Index b, Range rows, Run& run) const {
    return {blocks_[b].cells->numbers(rows, run.numbers.data()), nullptr, rows.size()};
  }
  Levels levels(Index b, Range rows, Run::Places& buffer) const {
    levels(b, Selection(rows), buffer.data());
    return std::span(buffer).first(rows.size());
  }
  Index level_at(Index b, Index row) const {
    const auto code = Index(blocks_[b].cells->at(row)) - blocks_[b].first_code;
    return blocks_[b].levels.empty() ? code : blocks_[b].levels[code];
  }

  // Lists where a factor has a 1 in the tile, without a branch that no processor could predict.
  static Index list_ones(Levels levels, Index first, const Tile& tile, Run& run) {
    const auto place = std::int32_t(first);
    const auto width = std::uint32_t(tile.cols.size());
    Index count = 0;
    for (std::int32_t r = 0; r < std::ssize(levels); ++r) {
      const std::int32_t level = levels[r];
      run.rows[count] = r;
      run.columns[count] = place + level;
      count += int(level >= 0) & int(std::uint32_t(place + level) < width);
    }
    return count;
  }

  static void add_rows(Index count, Index k, const double* __restrict from,
                       const Run::Places& sources, double* __restrict to,
                       const Run::Places& targets) {
    if (k == 1) {
      for (Index e = 0; e < count; ++e) to[targets[e]] += from[sources[e]];
      return;
    }
    for (Index e = 0; e < count; ++e) {
      for (Index c = 0; c < k; ++c) to[targets[e] * k + c] += from[sources[e] * k + c];
    }
  }

  // Whether rows with one level mostly follow each other, as in a table that is sorted by it.
  static bool is_sorted(Levels levels) {
    constexpr Index shortest_stretch = 16;  // on average, to pay for the branch at its end
    std::int32_t changes = 0;
    for (std::size_t r = 1; r < levels.size(); ++r) changes += levels[r] != levels[r - 1];
    return changes * shortest_stretch < std::ssize(levels);
  }

  static void add_by_stretch(Levels levels, const double* u, Index place, Index width, double* g) {
    for (Index begin = 0, end = 0; begin < std::ssize(levels); begin = end) {
      const Index level = levels[begin];
      while (end < std::ssize(levels) && levels[end] == level) ++end;
      if (level >= 0 && place + level >= 0 && place + level < width)
        g[place + level] += simd::sum(u + begin, end - begin);
    }
  }

  static void add_by_level(Index factors, Index rows, const double* __restrict u,
                           const std::array<Run::Places, most_at_once>& levels,
                           std::array<double*, most_at_once> sums) {
    const auto add = [&](auto count) {
      for (Index r = 0; r < rows; ++r) {
        const double value = u[r];
        for (Index f = 0; f < count; ++f) sums[f][levels[f][r]] += value;
      }
    };
    if (factors == 4) add(std::integral_constant<Index, 4>());
    if (factors == 3) add(std::integral_constant<Index, 3>());
    if (factors == 2) add(std::integral_constant<Index, 2>());
    if (factors == 1) add(std::integral_constant<Index, 1>());
  }

  Line column_at(Index j, LineBuffer& buffer) const {
    const FrameBlock& block = blocks_[block_of(j)];
    buffer.values.resize(rows());
    if (block.kind == Kind::numbers)
      return {block.cells->numbers(Range{0, rows()}, buffer.values.data()), nullptr, rows()};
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
      } else if (const Index level = level_at(b, i); level >= 0) {
        add(starts_[b] + level, 1);
      }
    }
    return {buffer.values.data(), buffer.indices.data(), size};
  }

  FrameBlocks blocks_;
  std::vector<Index> starts_{0};
  std::vector<bool> covers_rows_;
  std::vector<const Lines*> sparse_;
};

}  // namespace fenchel
