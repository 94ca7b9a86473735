// What the operations on X cost, in about nanoseconds of one core. Only the ratios matter. They are
// constants and not timings, so that a fit repeats bit for bit.
#pragma once

#include <algorithm>

#include "fenchel/matrix/shape.hpp"

namespace fenchel::cost {

// With k outputs. A dense pass is bound by memory or by arithmetic, and a sparse one by its
// scattered reads of the model.
inline double pass(const Shape& shape, Index k) {
  constexpr double overhead = 3000;  // of the loop and its buffers
  constexpr double per_score = 10;   // for the loss, and for the arrays of the model
  const auto outputs = double(k);
  const double per_entry = shape.sparse ? (shape.has_codes ? 0.5 : 1.1) + 0.4 * outputs
                                        : std::max(0.1 * double(shape.entry_bytes), 0.13 * outputs);
  return overhead + double(shape.entries) * per_entry +
         per_score * outputs * double(shape.rows + shape.cols);
}

// Of adding the outer product of one line of this length to a matrix.
inline double outer_product(const Shape& shape, Index length) {
  constexpr Index in_cache = 400;  // the side of a matrix that the second cache holds
  const auto size = double(length);
  if (shape.access == Access::products) return size * pass(shape, 1) / double(shape.rows);
  const double stored = size * double(shape.entries) / (double(shape.rows) * double(shape.cols));
  if (shape.has_codes && length == shape.cols) return 5 + stored * (1.5 + 0.2 * stored);
  if (!shape.stays_sparse()) return size * (1.2 + 0.015 * size);
  return 10 + stored * (2 + stored * (length > in_cache ? 1.5 : 0.5));
}

}  // namespace fenchel::cost
