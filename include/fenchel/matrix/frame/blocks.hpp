// The blocks that stand side by side in a frame: numbers, factors and sparse columns. They borrow
// the caller's memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "fenchel/matrix/local/sparse_lines.hpp"

namespace fenchel {

// The rows first, first + 1, ..., or those in an ascending list.
struct Selection {
  Index first = 0;
  Index size = 0;
  const std::int32_t* list = nullptr;

  Selection(Range rows) : first(rows.begin), size(rows.size()) {}
  Selection(const std::int32_t* list, Index size) : size(size), list(list) {}
  Index operator[](Index r) const { return list ? list[r] : first + r; }
};

// One column in memory, of any type of number.
class Cells : public Interface {
 public:
  // Returns `buffer`, or the cells themselves if they need no conversion.
  virtual const double* numbers(Selection rows, double* buffer) const = 0;
  virtual void codes(Selection rows, std::int32_t* out) const = 0;
  virtual double at(Index row) const = 0;
  virtual Index cell_bytes() const = 0;
};

// Arrow keeps a column in several chunks, and NumPy may space its cells out.
template <class T>
class ChunkedCells final : public Cells {
 public:
  struct Chunk {
    const T* cells;
    Range rows;
    Index stride = 1;
  };
  explicit ChunkedCells(std::vector<Chunk> chunks) : chunks_(std::move(chunks)) {}

  const double* numbers(Selection rows, double* buffer) const override {
    if constexpr (std::is_same_v<T, double>) {
      const Chunk& chunk = chunk_of(rows.first);
      if (!rows.list && chunk.stride == 1 && rows.first + rows.size <= chunk.rows.end)
        return chunk.cells + (rows.first - chunk.rows.begin);
    }
    convert(rows, buffer);
    return buffer;
  }
  void codes(Selection rows, std::int32_t* out) const override {
    if constexpr (std::is_integral_v<T>) convert(rows, out);
  }
  double at(Index row) const override {
    const Chunk& chunk = chunk_of(row);
    return double(chunk.cells[(row - chunk.rows.begin) * chunk.stride]);
  }
  Index cell_bytes() const override { return sizeof(T); }

 private:
  const Chunk& chunk_of(Index row) const {
    if (chunks_.size() == 1) return chunks_[0];
    return *std::partition_point(chunks_.begin(), chunks_.end() - 1,
                                 [&](const Chunk& chunk) { return chunk.rows.end <= row; });
  }

  // NOLINTBEGIN(bugprone-signed-char-misuse): an int8 is a number here.
  template <class To>
  void convert(Selection rows, To* __restrict out) const {
    for (Index r = 0; r < rows.size;) {
      const auto [cells, held, stride] = chunk_of(rows[r]);
      if (rows.list) {
        const Index end =
            std::lower_bound(rows.list + r, rows.list + rows.size, held.end) - rows.list;
        for (; r < end; ++r) out[r] = To(cells[(rows.list[r] - held.begin) * stride]);
        continue;
      }
      const Index count = std::min(rows.size - r, held.end - rows[r]);
      const T* __restrict from = cells + (rows[r] - held.begin) * stride;
      if (stride == 1) {
        for (Index e = 0; e < count; ++e) out[r + e] = To(from[e]);
      } else {
        for (Index e = 0; e < count; ++e) out[r + e] = To(from[e * stride]);
      }
      r += count;
    }
  }

  // NOLINTEND(bugprone-signed-char-misuse)

  std::vector<Chunk> chunks_;
};

class AbsoluteCells final : public Cells {
 public:
  explicit AbsoluteCells(std::shared_ptr<const Cells> cells) : cells_(std::move(cells)) {}

  const double* numbers(Selection rows, double* buffer) const override {
    const double* values = cells_->numbers(rows, buffer);
    for (Index r = 0; r < rows.size; ++r) buffer[r] = std::abs(values[r]);
    return buffer;
  }
  void codes(Selection rows, std::int32_t* out) const override { cells_->codes(rows, out); }
  double at(Index row) const override { return std::abs(cells_->at(row)); }
  Index cell_bytes() const override { return cells_->cell_bytes(); }

 private:
  std::shared_ptr<const Cells> cells_;
};

struct FrameBlock {
  enum class Kind : std::uint8_t { numbers, factor, sparse };

  Kind kind = Kind::numbers;
  Index width = 1;  // in columns of X
  std::shared_ptr<const Cells> cells = {};
  std::shared_ptr<const Lines> sparse = {};  // stored by rows
  // Of a factor: the level of each code, or -1 for a row of zeros. If empty, a code is its level.
  Indices levels = {};
  std::int32_t first_code = 0;  // which is taken from every code before that

  template <class T>
  static FrameBlock numbers(const T* values, Index rows, Index stride = 1) {
    return {.cells = in_one_chunk(values, rows, stride)};
  }
  // One column for each level, which is 1 in the rows with that code.
  template <std::integral Code>
  static FrameBlock factor(const Code* codes, Index rows, Index levels,
                           std::int32_t first_code = 0) {
    return {.kind = Kind::factor,
            .width = levels,
            .cells = in_one_chunk(codes, rows, 1),
            .first_code = first_code};
  }
  // Several columns in CSR form, with the arguments of `Sparse`.
  template <class T, class I>
  static FrameBlock csr(const T* values, const I* indices, const I* offsets, Index entries,
                        Index rows, Index cols) {
    return {.kind = Kind::sparse,
            .width = cols,
            .sparse =
                std::make_shared<SparseLines<T, I>>(values, indices, offsets, entries, rows, cols)};
  }

  // Counted from 0. Any code may come in, so the subtraction is one that cannot overflow.
  void codes(Selection rows, std::int32_t* out) const {
    cells->codes(rows, out);
    const auto first = std::uint32_t(first_code);
    for (Index r = 0; first != 0 && r < rows.size; ++r) out[r] = std::int32_t(out[r] - first);
  }
  Index level_of(Index code) const { return levels.empty() ? code : levels[code]; }
  Index level_at(Index row) const { return level_of(Index(cells->at(row)) - first_code); }
  // Of numbers.
  Line line(Range rows, double* buffer) const {
    return {cells->numbers(rows, buffer), nullptr, rows.size()};
  }
  Index count_of_codes() const { return levels.empty() ? width : std::ssize(levels); }

 private:
  template <class T>
  static std::shared_ptr<const Cells> in_one_chunk(const T* values, Index rows, Index stride) {
    using Chunks = std::vector<typename ChunkedCells<T>::Chunk>;
    return std::make_shared<ChunkedCells<T>>(Chunks{{values, {0, rows}, stride}});
  }
};

using FrameBlocks = std::vector<FrameBlock>;

}  // namespace fenchel
