// Rough costs, in nanoseconds of one core, from which solvers plan. Only their ratios matter. They
// are constants and not timings, so that a fit repeats bit for bit.
#pragma once

#include <algorithm>

#include "fenchel/data/outer_products.hpp"

namespace fenchel::cost {

inline double pass(const Shape& shape, Index k) {
  const auto outputs = double(k);
  const double per_entry = shape.sparse ? 1.1 + 0.4 * outputs
                                        : std::max(0.1 * double(shape.entry_bytes), 0.13 * outputs);
  return 3000 + double(shape.entries) * per_entry + 10 * outputs * double(shape.rows + shape.cols);
}

// Of adding the outer product of one line of this length to a matrix.
inline double outer_product(const Shape& shape, Index length) {
  const auto size = double(length);
  if (shape.access == Access::products) return size * pass(shape, 1) / double(shape.rows);
  if (!stays_sparse(shape)) return size * (1.2 + 0.015 * size);
  const double stored = size * double(shape.entries) / (double(shape.rows) * double(shape.cols));
  return 10 + stored * (2 + stored * (length > 400 ? 1.5 : 0.5));
}

// Of all that has been counted in this context.
inline double so_far(const Context& context, const Shape& shape, Index k) {
  return context.work() +
         context.reads() / double(std::max<Index>(shape.entries, 1)) * pass(shape, k);
}

}  // namespace fenchel::cost
