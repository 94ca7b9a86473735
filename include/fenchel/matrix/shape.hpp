// What can be known of X without reading it: its size, and what it can do cheaply. Code outside
// matrix/ and hessian/ asks for these capabilities, or for a cost, and never for the layout.
#pragma once

#include <algorithm>
#include <cstdint>

#include "fenchel/core/types.hpp"

namespace fenchel {

// Which kind of line is contiguous in memory: C order and CSR, or Fortran order and CSC.
enum class Order : std::uint8_t { rows, columns };

inline Order other(Order order) { return order == Order::rows ? Order::columns : Order::rows; }

// What a fit can have of X beside its products.
enum class Access : std::uint8_t {
  lines,     // everything: it is in this process's memory
  rows,      // sums over chosen rows, from the device or the processes that hold them
  products,  // a column, at the cost of a product
  columns,   // nothing: other processes hold its columns, and to multiply two one would travel
};

struct Shape {
  Index rows = 0;
  Index cols = 0;
  Order order = Order::rows;
  bool sparse = false;
  Index entries = 0;  // those that are stored
  Index entry_bytes = 0;
  double inherited_spare = 0;  // for a part of a matrix: what the whole leaves to it
  Access access = Access::lines;
  Index row_holders = 1;   // the processes among which the rows are shared out
  bool has_codes = false;  // its sparse rows are numbers and the codes of factors, by columns

  bool by_rows() const { return order == Order::rows; }
  Index lines() const { return by_rows() ? rows : cols; }
  Index line_length() const { return by_rows() ? cols : rows; }
  double bytes() const { return double(entries) * double(entry_bytes); }
  double entries_per_row() const { return double(entries) / double(rows); }

  // The extra memory that a fit may take, beyond its vectors of length n and p: a fifth of X, and
  // for a small X what one of 200 MB would get.
  double spare_bytes() const {
    return inherited_spare > 0 ? inherited_spare : spare_beside(bytes());
  }
  static double spare_beside(double bytes) { return std::max(bytes, 2e8) / 5; }
  // The same for a factor that a fit cannot do without. A small X is no measure of the memory that
  // there is.
  double factor_bytes() const { return bytes() < 1e8 ? 4e8 : spare_bytes(); }
  // Of a sparse copy in the other orientation, which has a double and an index for each entry.
  double copy_bytes() const { return 12 * double(entries); }

  // Whether `Design::lines` is to be had. A sparse matrix has lines of its own order only.
  bool has_lines() const { return access == Access::lines; }
  bool has(Order kind) const { return has_lines() && (kind == order || !sparse); }
  bool has_rows() const { return has(Order::rows); }
  // Whether a choice of columns is a view, whose passes leave the other columns unread.
  bool has_column_views() const { return !by_rows(); }
  // Whether a choice of columns is gathered by searching every row for them.
  bool searches_for_columns() const { return sparse && by_rows(); }
  // Whether a pass over some of the columns costs less than one over all.
  bool gains_from_fewer_columns() const { return !has_codes; }
  // An operator can only estimate the variances of its columns.
  bool has_exact_moments() const { return access != Access::products; }
  // Whether counted work stands for time. That of an operator or a device is a guess, and processes
  // that share X count different work, so they could not agree on a budget.
  bool has_known_costs() const { return has_lines(); }
  // Whether sparse lines with this share of non-zeros are better multiplied as they are.
  bool stays_sparse() const {
    return sparse && double(entries) < 0.2 * double(rows) * double(cols);
  }
  // In wide sparse data a column is small because it is rare, and not because of its unit.
  bool has_rare_columns() const { return sparse && rows < 5 * cols; }
};

}  // namespace fenchel
