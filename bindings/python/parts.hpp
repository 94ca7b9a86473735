// The parts of the extension that are translation units of their own.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <memory>

#include "copies.hpp"
#include "fenchel/matrix/design.hpp"
#include "fenchel/penalties/penalty.hpp"
#include "gil.hpp"

namespace fenchel::python {

// What module.cpp has compiled already, and lends to them.
using MakeDesign = std::unique_ptr<Design> (*)(const py::object& X);
using MakePenalty = std::unique_ptr<Penalty> (*)(const py::dict& keywords, Index rows, Index cols);

void bind_low_rank(py::module_& module, MakeDesign design);
void bind_optimize(py::module_& module, MakePenalty penalty);

using Table = py::array_t<double, py::array::c_style | py::array::forcecast>;

inline ConstView view_of(const Table& table) {
  require(table.ndim() == 2, "expected a matrix, but got ", table.ndim(), " dimensions");
  return {table.data(), table.shape(0), table.shape(1)};
}

// A keyword that is absent or None keeps its default.
template <class T>
void read_keyword(const py::dict& keywords, const char* name, T& field) {
  if (!keywords.contains(name) || keywords[name].is_none()) return;
  if constexpr (std::is_same_v<T, Matrix>) {
    field = view_of(keywords[name].cast<Table>());
  } else if constexpr (requires { field.has_value(); }) {
    field = keywords[name].cast<typename T::value_type>();
  } else {
    field = keywords[name].cast<T>();
  }
}

}  // namespace fenchel::python
