// The design matrix X as the rest of the library sees it: the few operations that every kind of X
// has. Implementations borrow the caller's memory, never write to it, and add up in double.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "fenchel/core/cholesky.hpp"
#include "fenchel/core/communicator.hpp"
#include "fenchel/core/limits.hpp"
#include "fenchel/core/memory.hpp"
#include "fenchel/matrix/shape.hpp"

namespace fenchel {

class Lines;

// One read of X that gives Z = X W to a visitor, block by block, and returns X' times whatever the
// visitor leaves in the block. Values with gradients and Hessian products are all made of it.
struct Pass {
  Index outputs = 1;
  const double* coef = nullptr;  // W, row-major; null for Z = 0
  double* adjoint = nullptr;     // overwritten, row-major; null if it is not wanted
  std::function<void(Range rows, View block, Index worker)> visit;
  // If given, a block of rows that all weigh nothing, as in a held-out fold, may go unread.
  const double* weights = nullptr;

  bool reads(Range rows) const {
    return !weights ||
           std::any_of(weights + rows.begin, weights + rows.end, [](double s) { return s != 0; });
  }
};

// Of each column, under the samples' weights.
struct Moments {
  Vector mean;
  Vector variance;

  // The mean square of a column, about its mean or about zero.
  double spread(Index j, bool centred) const {
    return centred ? variance[j] : variance[j] + mean[j] * mean[j];
  }
  Vector squares() const { return variance + mean.cwiseAbs2(); }
};

struct WeightedLines {
  Indices lines;  // strictly ascending, or a transposed copy would lose some
  std::vector<double> weights;

  Index size() const { return std::ssize(lines); }
  void add(Index line, double weight) {
    lines.push_back(std::int32_t(line));
    weights.push_back(weight);
  }
};

inline WeightedLines lines_above(const Vector& weights, double negligible) {
  const Index count = (weights.array() > negligible).count();
  WeightedLines chosen{Indices(count), std::vector<double>(count)};
  for (Index i = 0, place = 0; place < count; ++i) {
    chosen.lines[place] = std::int32_t(i);
    chosen.weights[place] = weights[i];
    place += Index{weights[i] > negligible};
  }
  return chosen;
}

// Turns x into (x - mean) inverse and the weight into its share of `total`, so that even floats
// hold columns of any mean and size.
struct RowScaling {
  Eigen::ArrayXd mean;
  Eigen::ArrayXd inverse;
  double total;
  bool in_floats;
};

// The columns of X that one column of a data frame stands for.
struct Field {
  Range columns;
  bool is_factor = false;  // with a column for each level
};

// The Gram matrix of [X 1] in three parts, where some columns that never share a row are set apart.
struct CrossTab {
  Symmetric others;
  Matrix by_level;  // the products of each column that is set apart with the others
  Vector squares;   // and with itself

  CrossTab(Index size, Index levels)
      : others(zeros<Symmetric>(size, size)),
        by_level(zeros(levels, size)),
        squares(zeros<Vector>(levels, 1)) {}
  void operator+=(const CrossTab& more) {
    others += more.others;
    by_level += more.by_level;
    squares += more.squares;
  }
};

class Design : public Interface {
 public:
  explicit Design(const Shape& shape) : shape_(shape) { require_shape(shape.rows, shape.cols); }

  const Shape& shape() const { return shape_; }
  Index rows() const { return shape_.rows; }
  Index cols() const { return shape_.cols; }

  void pass(const Context& context, const Pass& pass) const {
    context.count_reads(double(shape_.entries));
    run(context, pass);
  }
  // The weights sum to 1.
  virtual Moments moments(const Context& context, const PerItem& weights) const = 0;
  // For each row, the sum over j of metric[j] (x[j] - centre[j])^2.
  virtual Vector row_norms(const Context& context, const Vector& metric,
                           const Vector& centre) const = 0;
  // The lower triangle of the sum of weight [x 1]' [x 1] over these rows x. Without a scaling, X is
  // sparse and its rows are multiplied as they are.
  virtual Symmetric gram(const Context& context, const WeightedLines& rows,
                         const RowScaling* scaling) const = 0;
  // X[:, chosen], for ascending `chosen`. A copy may take up to `spare_bytes`, and may leave out
  // the rows whose weight is zero.
  virtual std::unique_ptr<Design> select_columns(const Context& context, const Indices& chosen,
                                                 double spare_bytes,
                                                 const PerItem& weights) const = 0;
  // Refuses what the moments would not show to be wrong. If that takes a read of every entry,
  // returns the squared norm of each stored line, and otherwise nothing.
  virtual Vector validate(const Context& context) const = 0;

  // Empty unless X is a data frame.
  virtual std::vector<Field> fields() const { return {}; }
  // The levels of a one-hot factor that has most of the columns, if X can cross-tabulate them.
  virtual Range largest_factor() const { return {}; }
  virtual CrossTab cross_tabulate(const Context& context, const WeightedLines& rows,
                                  Range /*levels*/) const {
    CrossTab all(0, 0);
    all.others = gram(context, rows, nullptr);
    return all;
  }

  // Single rows or columns, which only an X in this process's memory has. See `Shape::has_lines`.
  virtual const Lines* lines() const { return nullptr; }
  // Calls job(part, its place among the held rows) for each run of rows whose lines can be read.
  using PartJob = std::function<void(const Lines& part, Range held)>;
  virtual void for_parts(const PartJob& /*job*/) const {}
  // Whether those runs cover all rows, here or in the processes that share them.
  bool shows_entries() const { return lines() || communicator(); }

  // Of the processes that share the rows, if any do. Arrays over the samples have only the rows
  // held here.
  virtual const Communicator* communicator() const { return nullptr; }
  virtual Index held_rows() const { return rows(); }
  // A matrix whose rows are shared out like these, given the ones held here.
  virtual std::unique_ptr<Design> alongside(std::unique_ptr<Design> held) const { return held; }

 protected:
  virtual void run(const Context& context, const Pass& pass) const = 0;

 private:
  Shape shape_;
};

// Of Z in one block: the loss's arrays then stay in the first cache.
inline constexpr Index block_entries = 1024;

// Calls job(rows, worker) on blocks of the rows of an n x k array, without touching X.
inline void for_row_blocks(const Context& context, Index n, Index k,
                           const std::function<void(Range, Index)>& job) {
  context.count_work(300 + 1.5 * double(n * k));
  context.for_blocks({0, n}, 1 + block_entries / k, context.workers_for(double(n) * double(k) * 10),
                     job);
}

}  // namespace fenchel
