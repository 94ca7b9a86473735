// Large arrays in large pages, which fault in faster and spare the TLB under random access.
#pragma once

#include <cstdint>

#include "fenchel/core/types.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace fenchel {

// Like Eigen's resize: the contents are undefined if the size changes.
template <class Array>
void allocate(Array& array, Index rows, Index cols) {
  if (array.rows() == rows && array.cols() == cols) return;
  array.resize(rows, cols);
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page = 4096;
  const std::size_t bytes = array.size() * sizeof(typename Array::Scalar);
  if (bytes < (std::size_t{4} << 20)) return;
  char* start = reinterpret_cast<char*>(array.data());
  madvise(start + page - reinterpret_cast<std::uintptr_t>(start) % page, bytes - page,
          MADV_HUGEPAGE);
#endif
}

template <class Array = Matrix>
Array zeros(Index rows, Index cols) {
  Array array;
  allocate(array, rows, cols);
  array.setZero();
  return array;
}

}  // namespace fenchel
