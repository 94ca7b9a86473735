// An X whose lines are out of reach: an operator, a matrix on a device, or blocks on a cluster. It
// does for itself the few jobs that the rest of data/ does by reading lines.
#pragma once

#include <memory>
#include <stdexcept>

#include "fenchel/data/design.hpp"

namespace fenchel {

struct Moments;
struct RowScaling;
struct Sweep;
struct WeightedLines;

class Remote : public Design {
 public:
  using Design::Design;

  const Remote* remote() const final { return this; }

  // Each stands in for the function of the same name.
  virtual void run(const Context& context, const Sweep& sweep) const = 0;
  virtual Moments column_moments(const Context& context, const PerItem& weights) const = 0;
  virtual Vector row_norms(const Context& context, const Vector& metric,
                           const Vector& centre) const = 0;
  virtual Eigen::MatrixXd row_products(const Context& context, const WeightedLines& rows,
                                       const RowScaling* scaling) const = 0;
  virtual std::unique_ptr<Design> select_columns(const Context& context, const Indices& chosen,
                                                 double spare_bytes) const = 0;

  // Refuses what the moments would not show to be wrong.
  virtual void validate(const Context& /*context*/) const {}

  void for_parts(const PartJob& /*job*/) const override {}

  void multiply(const Tile&, Index, const double*, double*) const final { out_of_reach(); }
  void multiply_transposed(const Tile&, Index, const double*, double*) const final {
    out_of_reach();
  }
  Line line(Order, Index, LineBuffer&) const final { out_of_reach(); }

 protected:
  [[noreturn]] static void out_of_reach() {
    throw std::logic_error("the lines of this X cannot be read");
  }
};

}  // namespace fenchel
