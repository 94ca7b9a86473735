// The storage of an X in this process's memory. A line is a row or a column, and a stored line is
// one of the kind that is contiguous. The other headers here make a `Design` of any such storage.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "fenchel/core/per_worker.hpp"
#include "fenchel/matrix/design.hpp"
#include "fenchel/matrix/local/line.hpp"

namespace fenchel {

// A rectangle of X. One that is sparse spans its lines from end to end.
struct Tile {
  Range rows;
  Range cols;
  bool is_read_twice = false;  // by both products in turn, which can then share the fetching
};

class Lines : public Interface {
 public:
  explicit Lines(const Shape& shape) : shape_(shape) {}

  const Shape& shape() const { return shape_; }
  void inherit_spare(double bytes) { shape_.inherited_spare = bytes; }
  Index rows() const { return shape_.rows; }
  Index cols() const { return shape_.cols; }

  // The two operands of a product with a tile, each with k outputs and starting at the tile's
  // corner. The per-sample one is row-major. So is the per-feature one, unless X is dense and
  // stored by rows: then it is k vectors, each as long as a row.

  // z += X[tile] w.
  virtual void multiply(const Tile& tile, Index k, const double* w, double* z) const = 0;
  // g += X[tile]' u.
  virtual void multiply_transposed(const Tile& tile, Index k, const double* u, double* g) const = 0;

  // A row or a column, valid until the next use of `buffer`.
  virtual Line line(Order kind, Index i, LineBuffer& buffer) const = 0;
  Line row(Index i, LineBuffer& buffer) const { return line(Order::rows, i, buffer); }
  Line column(Index j, LineBuffer& buffer) const { return line(Order::columns, j, buffer); }
  Line stored_line(Index i, LineBuffer& buffer) const { return line(shape_.order, i, buffer); }

  // A row as it lies in memory, or null unless X is stored as rows of floats.
  virtual const float* row_of_floats(Index /*i*/) const { return nullptr; }
  // Writes these rows one after another, each as (x - mean) inverse.
  virtual void rows_as_floats(std::span<const std::int32_t> rows, const RowScaling& scaling,
                              float* out) const {
    LineBuffer buffer;
    Eigen::ArrayXd x(cols());
    for (Index r = 0; r < std::ssize(rows); ++r) {
      x = -scaling.mean;
      add_to(row(rows[r], buffer), 1, x.data());
      Eigen::Map<Eigen::ArrayXf>(out + r * cols(), cols()) = (x * scaling.inverse).cast<float>();
    }
  }

  // A view of |X|, if its products are much faster than those of its lines one by one.
  virtual std::unique_ptr<Lines> absolute() const { return nullptr; }

  // One entry of a stored line.
  virtual double at(Index line, Index place) const {
    LineBuffer buffer;
    double found = 0;
    stored_line(line, buffer).for_each([&](Index e, double value) {
      found += e == place ? value : 0;
    });
    return found;
  }

  // Some entries of it, which go `stride` apart.
  virtual void pick(Index line, const Indices& places, double* out, Index stride) const {
    for (Index e = 0; e < std::ssize(places); ++e) out[e * stride] = at(line, places[e]);
  }

  // A hint that this stored line comes soon, and perhaps those after it.
  virtual void prefetch(Index /*line*/, bool /*and_onwards*/) const {}
  void prefetch_row(Index i, bool and_onwards) const {
    if (shape_.by_rows()) prefetch(i, and_onwards);
  }
  // The number of entries in the stored lines before this one.
  virtual Index entries_before(Index line) const { return line * shape_.line_length(); }

  // Refuses a matrix whose lines cannot be read safely.
  virtual void check_offsets() const {}
  // Refuses indices out of range in these stored lines. Returns whether each line is ascending.
  virtual bool check_indices(Range /*lines*/) const { return true; }

  // The stored lines of one of `workers`, so that each has the same number of entries.
  Range share(Index worker, Index workers) const {
    const auto boundary = [&](Index part) {
      if (part == workers) return shape_.lines();
      const Index wanted = shape_.entries / workers * part;
      Range between{0, shape_.lines()};
      while (between.size() > 0) {
        const Index middle = between.begin + between.size() / 2;
        between = entries_before(middle) < wanted ? Range{middle + 1, between.end}
                                                  : Range{between.begin, middle};
      }
      return between.begin;
    };
    return {boundary(worker), boundary(worker + 1)};
  }

  // Calls job(lines, worker) on all stored lines, about `entries` entries at a time.
  void for_line_blocks(const Context& context, Index workers, Index entries,
                       const std::function<void(Range, Index)>& job) const {
    const Index typical = 1 + shape_.entries / std::max<Index>(1, shape_.lines());
    context.parallel(workers, [&](Index worker) {
      context.for_blocks(share(worker, workers), 1 + entries / typical, 1,
                         [&](Range lines, Index) { job(lines, worker); });
    });
  }

  // The same a line at a time: job(its number, the line, worker).
  template <class Job>
  void for_lines(const Context& context, Index workers, Job job) const {
    constexpr Index entries = 1 << 16;  // some microseconds between two polls
    for_line_blocks(context, workers, entries, [&](Range lines, Index worker) {
      LineBuffer buffer;
      for (Index i = lines.begin; i < lines.end; ++i) job(i, stored_line(i, buffer), worker);
    });
  }

  // How many workers a pass can use if each needs `doubles` of its own.
  Index workers(const Context& context, Index k, Index doubles) const {
    const double affordable = 2 + shape_.spare_bytes() / 4 / (8 * double(doubles) + 1);
    return std::min(context.workers_for(double(shape_.entries + shape_.rows * 20) * double(k)),
                    static_cast<Index>(affordable));
  }

 private:
  Shape shape_;
};

}  // namespace fenchel
