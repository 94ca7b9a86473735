// Chooses the view of a matrix whose types are known only at run time.
#pragma once

#include <cstdint>
#include <memory>

#include "fenchel/matrix/frame/frame.hpp"

namespace fenchel::bindings {

struct Layout {
  const void* values = nullptr;
  bool has_floats = false;
  Index rows = 0;
  Index cols = 0;
  Order order = Order::rows;
  Index stride = 0;  // of a dense matrix

  const void* offsets = nullptr;  // null for a dense matrix
  const void* indices = nullptr;
  bool has_wide_indices = false;
  Index entries = 0;
};

template <class T, class I>
std::unique_ptr<Design> sparse_view(const Layout& X) {
  return std::make_unique<Sparse<T, I>>(
      static_cast<const T*>(X.values), static_cast<const I*>(X.indices),
      static_cast<const I*>(X.offsets), X.entries, X.rows, X.cols, X.order);
}

template <class T>
std::unique_ptr<Design> view_with(const Layout& X) {
  if (X.offsets) {
    return X.has_wide_indices ? sparse_view<T, std::int64_t>(X) : sparse_view<T, std::int32_t>(X);
  }
  return std::make_unique<Dense<T>>(static_cast<const T*>(X.values), X.rows, X.cols, X.order,
                                    X.stride);
}

inline std::unique_ptr<Design> view_of(const Layout& X) {
  return X.has_floats ? view_with<float>(X) : view_with<double>(X);
}

inline FrameBlock csr_block(const Layout& X) {
  const std::shared_ptr<const Design> owner = view_of(X);
  return {.kind = FrameBlock::Kind::sparse, .width = X.cols, .sparse = {owner, owner->lines()}};
}

}  // namespace fenchel::bindings
