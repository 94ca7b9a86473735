// Copies of the core's arrays, which Python may keep or change.
#pragma once

#include <pybind11/numpy.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "fenchel/core/types.hpp"

namespace fenchel::python {

namespace py = pybind11;

// NumPy's own copy would give up the GIL, which only gil.hpp may do.
template <class T>
py::array_t<T> filled(py::array::ShapeContainer shape, const T* values) {
  py::array_t<T> array(std::move(shape));
  std::copy_n(values, array.size(), array.mutable_data());
  return array;
}

inline py::array_t<double> to_array(ConstView matrix) {
  return filled({matrix.rows(), matrix.cols()}, matrix.data());
}

// Of one dimension.
template <class Contiguous>
auto to_vector(const Contiguous& items) {
  return filled({Index(items.size())}, items.data());
}

template <class T>
py::array_t<T> to_array(const std::vector<T>& items) {
  return to_vector(items);
}

}  // namespace fenchel::python
