// The design matrix X as the rest of the library sees it. Implementations borrow the caller's
// memory, never write to it, and do all arithmetic in double.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>

#include "fenchel/core/context.hpp"
#include "fenchel/core/errors.hpp"
#include "fenchel/core/limits.hpp"
#include "fenchel/core/team.hpp"
#include "fenchel/core/types.hpp"
#include "fenchel/data/line.hpp"

namespace fenchel {

// Which kind of line is contiguous in memory: C order and CSR, or Fortran order and CSC.
enum class Order : std::uint8_t { rows, columns };

inline Order other(Order order) { return order == Order::rows ? Order::columns : Order::rows; }

// What a fit can have of X beside its products. All but the first are a `Remote`.
enum class Access : std::uint8_t {
  lines,     // everything: it is in this process's memory
  rows,      // sums over chosen rows, from the device or the team that holds them
  products,  // a column, at the cost of a product
  columns,   // nothing: its columns are with a team, and to multiply two of them one would travel
};

class Remote;

struct Shape {
  Index rows = 0;
  Index cols = 0;
  Order order = Order::rows;
  bool sparse = false;
  Index entries = 0;  // those that are stored
  Index entry_bytes = 0;
  double inherited_spare = 0;  // for a part of a matrix: what the whole leaves to it
  Access access = Access::lines;

  bool by_rows() const { return order == Order::rows; }
  Index lines() const { return by_rows() ? rows : cols; }
  Index line_length() const { return by_rows() ? cols : rows; }
  double bytes() const { return double(entries) * double(entry_bytes); }
  double entries_per_row() const { return double(entries) / double(rows); }

  // The extra memory that a fit may take, beyond its vectors of length n and p: a fifth of X, and
  // for a small X what one of 200 MB would get.
  double spare_bytes() const {
    return inherited_spare > 0 ? inherited_spare : std::max(bytes(), 2e8) / 5;
  }
  // The same for a factor that a fit cannot do without. A small X is no measure of the memory that
  // there is.
  double factor_bytes() const { return bytes() < 1e8 ? 4e8 : spare_bytes(); }
};

// A rectangle of X. One that is sparse spans its lines from end to end.
struct Tile {
  Range rows;
  Range cols;
};

// The two operands of a product with a tile, each with k outputs and starting at the tile's corner.
// The per-sample one is row-major. So is the per-feature one, unless X is dense and stored by rows:
// then it is k vectors, each as long as a row.
class Design {
 public:
  explicit Design(const Shape& shape) : shape_(shape) { require_shape(shape.rows, shape.cols); }
  Design(const Design&) = delete;
  Design& operator=(const Design&) = delete;
  virtual ~Design() = default;

  const Shape& shape() const { return shape_; }
  void inherit_spare(double bytes) { shape_.inherited_spare = bytes; }
  Index rows() const { return shape_.rows; }
  Index cols() const { return shape_.cols; }

  // Null for a matrix in this process's memory.
  virtual const Remote* remote() const { return nullptr; }
  // Those who share the rows, if any do. Arrays over the samples have only the rows held here.
  virtual const Team* team() const { return nullptr; }
  virtual Index held_rows() const { return rows(); }
  // A matrix whose rows are shared out like these, given the ones held here.
  virtual std::unique_ptr<Design> alongside(std::unique_ptr<Design> held) const { return held; }
  // Calls job(part, its place among the held rows) for each run of rows whose lines can be read.
  using PartJob = std::function<void(const Design& part, Range held)>;
  virtual void for_parts(const PartJob& job) const { job(*this, {0, rows()}); }
  bool has_parts() const { return !remote() || team(); }

  // z += X[tile] w.
  virtual void multiply(const Tile& tile, Index k, const double* w, double* z) const = 0;
  // g += X[tile]' u.
  virtual void multiply_transposed(const Tile& tile, Index k, const double* u, double* g) const = 0;

  // A row or a column, valid until the next use of `buffer`.
  virtual Line line(Order kind, Index i, LineBuffer& buffer) const = 0;
  // A sparse matrix has lines of its own order only.
  bool has(Order kind) const {
    return shape_.access == Access::lines && (kind == shape_.order || !shape_.sparse);
  }
  Line row(Index i, LineBuffer& buffer) const { return line(Order::rows, i, buffer); }
  Line column(Index j, LineBuffer& buffer) const { return line(Order::columns, j, buffer); }
  Line stored_line(Index i, LineBuffer& buffer) const { return line(shape_.order, i, buffer); }

  // One entry of a stored line.
  virtual double at(Index line, Index place) const {
    LineBuffer buffer;
    double found = 0;
    stored_line(line, buffer).for_each([&](Index e, double value) {
      found += e == place ? value : 0;
    });
    return found;
  }

  // A hint that this stored line comes soon, and perhaps those after it.
  virtual void prefetch(Index /*line*/, bool /*and_onwards*/) const {}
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
