// The rules that linear models, low-rank models and the optimisers share.
#pragma once

#include <cstdint>
#include <limits>

#include "fenchel/core/errors.hpp"
#include "fenchel/core/types.hpp"

namespace fenchel {

// Of the dense arrays that grow with a problem's outputs or rank: 16 GB for each copy.
inline constexpr double most_cells = 2e9;
// Of a grid that is chosen for the caller.
inline constexpr Index most_lambdas = 100'000;

// Rows and columns are numbered in 32 bits.
inline void require_shape(Index rows, Index cols) {
  constexpr Index most = std::numeric_limits<std::int32_t>::max();
  require(rows >= 0 && cols >= 0 && rows < most && cols < most, "X has shape (", rows, ", ", cols,
          "), and the limit is ", most - 1, " in each direction");
}

inline void require_tolerance(double tol) {
  require(tol >= 0 && tol < infinity, "tol must be finite and not negative, but it is ", tol);
}

}  // namespace fenchel
