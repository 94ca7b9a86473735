// What each form of the Hessian costs to build and factor, from plain numbers. A form that does not
// fit in `room` bytes, or that X cannot give, costs infinity.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/core/cholesky.hpp"
#include "fenchel/matrix/costs.hpp"

namespace fenchel::cost {

// A Hessian that costs fewer passes pays for itself within a few Newton steps.
inline constexpr double cheap_hessian_passes = 20;

// Of a `SchurFactor` that eliminates this many levels of a one-hot factor.
inline double schur_bytes(const Shape& shape, Index levels) {
  return 8 * double(shape.cols + 1) * double(shape.cols + 1 - levels);
}
inline double schur_factor(const Shape& shape, Index levels) {
  const Index others = shape.cols - levels;
  const double per_row = levels > 0 && !shape.has_codes
                             ? 30 + 0.5 * std::pow(shape.entries_per_row(), 2)
                             : outer_product(shape, shape.cols);
  return double(shape.rows) * per_row + cholesky(others) +
         double(levels * others) * (4 + 0.03 * double(others));
}

// Of this many copies of an `ExactHessian`.
inline double exact_hessian(const Shape& shape, Index levels, Index copies) {
  constexpr Index most_products = 300;  // an operator takes two for each column
  const double spare_copies = levels > 0 ? 0 : 2;
  const bool fits =
      (double(copies) + spare_copies) * schur_bytes(shape, levels) < shape.factor_bytes();
  if (!fits || shape.cols == 0 || shape.access == Access::columns ||
      (shape.access == Access::products && shape.cols > most_products))
    return infinity;
  return double(copies) * schur_factor(shape, levels);
}

// Of a `Kernel`, with this many factors of it.
inline double kernel(const Shape& shape, Index factors, double room) {
  const auto n = double(shape.rows);
  if (!shape.has_lines() || 8 * n * n * double(2 + factors) > room) return infinity;
  return 2 * double(shape.cols) * outer_product(shape, shape.rows) +
         double(factors) * cholesky(shape.rows);
}

// Of one of the `ClassBlocks`, from at most this many rows. It is built and factored in floats.
inline double class_block(const Shape& shape, double rows) {
  return std::min(rows, double(shape.rows)) * outer_product(shape, shape.cols) * 0.6 +
         cholesky(shape.cols) / 2;
}
// To a column, in the block that classes share. With half as many, a fit takes a third more steps.
inline constexpr double shared_block_rows = 8;

// Of a `JointFactor` of k outputs.
inline double joint_factor(const Shape& shape, Index k, bool couples_outputs, double room) {
  const auto p = double(shape.cols);
  if (8 * p * p * double(k * k + 3) > room) return infinity;
  const auto blocks = double(couples_outputs ? k * (k + 1) / 2 : k);
  return blocks * (2 * double(shape.rows) * outer_product(shape, shape.cols) + 5 * p * p) +
         cholesky(shape.cols * k);
}

// Of a `JointKernel`, whose penalty may have terms of rank one.
inline double joint_kernel(const Shape& shape, Index k, bool has_rank_one_terms, double room) {
  const auto n = double(shape.rows);
  const bool has_columns =
      shape.has(Order::columns) || shape.copy_bytes() < shape.spare_bytes() / 2;
  if (8 * n * n * double(2 * k * k + 1) > room / 2 || !has_columns) return infinity;
  return double(shape.cols * k) * n * (3 + 0.03 * n * double(1 + k * has_rank_one_terms)) +
         cholesky(shape.rows * k);
}

}  // namespace fenchel::cost
