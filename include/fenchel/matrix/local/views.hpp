// The `Design` of an X in this process's memory, and the views that a caller makes of one.
#pragma once

#include <memory>
#include <utility>

#include "fenchel/matrix/local/columns.hpp"
#include "fenchel/matrix/local/disjoint_columns.hpp"
#include "fenchel/matrix/local/moments.hpp"
#include "fenchel/matrix/local/outer_products.hpp"
#include "fenchel/matrix/local/pass.hpp"
#include "fenchel/matrix/local/validate.hpp"

namespace fenchel {

class Local : public Design {
 public:
  explicit Local(std::unique_ptr<Lines> lines) : Design(lines->shape()), lines_(std::move(lines)) {}

  Moments moments(const Context& context, const PerItem& weights) const override {
    return column_moments(context, *lines_, weights);
  }
  Vector row_norms(const Context& context, const Vector& metric,
                   const Vector& centre) const override {
    return fenchel::row_norms(context, *lines_, metric, centre);
  }
  Symmetric gram(const Context& context, const WeightedLines& rows,
                 const RowScaling* scaling) const override {
    return weighted_gram(context, *lines_, rows, scaling);
  }
  std::unique_ptr<Design> select_columns(const Context& context, const Indices& chosen,
                                         double spare_bytes,
                                         const PerItem& weights) const override {
    return std::make_unique<Local>(chosen_columns(context, *lines_, chosen, spare_bytes, weights));
  }
  Range largest_factor() const override { return disjoint_columns(*lines_); }
  CrossTab cross_tabulate(const Context& context, const WeightedLines& rows,
                          Range levels) const override {
    return cross_tabulate_rows(context, *lines_, rows, levels);
  }
  // Bad values show in the moments, but indices must be checked before any use.
  Vector validate(const Context& context) const override {
    return shape().sparse ? validate_lines(context, *lines_) : Vector();
  }
  const Lines* lines() const final { return lines_.get(); }
  void for_parts(const PartJob& job) const final { job(*lines_, {0, rows()}); }

 private:
  void run(const Context& context, const Pass& pass) const final {
    run_pass(context, *lines_, pass);
  }

  std::unique_ptr<Lines> lines_;
};

// A matrix of floats or doubles, in C or Fortran order.
template <class T>
struct Dense : Local {
  // `stride` is the distance between the starts of two lines; 0 means that they touch.
  Dense(const T* values, Index rows, Index cols, Order order = Order::rows, Index stride = 0)
      : Local(std::make_unique<DenseLines<T>>(values, rows, cols, order, stride)) {}
};

// A CSR or CSC matrix. Index type I and offset type Offset are std::int32_t or std::int64_t.
template <class T, class I, class Offset = I>
struct Sparse : Local {
  // Line i holds the entries from offsets[i] up to offsets[i + 1], of `entries` in all.
  Sparse(const T* values, const I* indices, const Offset* offsets, Index entries, Index rows,
         Index cols, Order order = Order::rows)
      : Local(std::make_unique<SparseLines<T, I, Offset>>(values, indices, offsets, entries, rows,
                                                          cols, order)) {}
};

}  // namespace fenchel
