// Views of Python's arrays and keywords as the core's types. The package has already given each
// array a supported type, and holds on to it for the length of the call.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstring>
#include <memory>
#include <vector>

#include "../shared/layout.hpp"
#include "../shared/names.hpp"
#include "copies.hpp"
#include "gil.hpp"

namespace fenchel::python {

using Doubles = py::array_t<double, py::array::c_style>;

template <class T>
bool holds(const py::handle& array) {
  return py::isinstance<py::array_t<T, 0>>(array);
}

inline bindings::Layout dense_layout(const py::array& X) {
  const bool by_rows = X.strides(1) == X.itemsize() || X.shape(1) == 1;
  return {.values = X.data(),
          .has_floats = holds<float>(X),
          .rows = X.shape(0),
          .cols = X.shape(1),
          .order = by_rows ? Order::rows : Order::columns,
          .stride = X.strides(by_rows ? 0 : 1) / X.itemsize()};
}

inline bindings::Layout sparse_layout(const py::handle& X) {
  const py::array values = X.attr("data");
  const py::array indices = X.attr("indices");
  const py::array offsets = X.attr("indptr");
  const auto [rows, cols] = X.attr("shape").cast<std::pair<Index, Index>>();
  const Order order = X.attr("format").cast<std::string>() == "csr" ? Order::rows : Order::columns;
  const Index lines = order == Order::rows ? rows : cols;
  require(offsets.size() == lines + 1, "the index pointer (indptr) of sparse X has ",
          offsets.size(), " entries, but its shape calls for ", lines + 1);
  require(values.size() == indices.size(), "sparse X has ", values.size(), " values but ",
          indices.size(), " indices");
  return {.values = values.data(),
          .has_floats = holds<float>(values),
          .rows = rows,
          .cols = cols,
          .order = order,
          .offsets = offsets.data(),
          .indices = indices.data(),
          .has_wide_indices = !holds<std::int32_t>(indices),
          .entries = values.size()};
}

// The chunks all hold one of these types.
template <class T, class... Others>
std::shared_ptr<const Cells> cells_of(const std::vector<py::array>& chunks) {
  if (holds<T>(chunks[0])) {
    std::vector<typename ChunkedCells<T>::Chunk> parts;
    for (Index first = 0; const py::array& chunk : chunks) {
      parts.push_back({static_cast<const T*>(chunk.data()),
                       {first, first + chunk.size()},
                       chunk.strides(0) / chunk.itemsize()});
      first += chunk.size();
    }
    return std::make_shared<ChunkedCells<T>>(std::move(parts));
  }
  if constexpr (sizeof...(Others) > 0) return cells_of<Others...>(chunks);
  throw py::type_error("a column of X has a type that the core cannot read");
}

// From the package's `Block`.
inline FrameBlock frame_block(const py::tuple& block) {
  const py::object cells = block[0];
  if (!py::isinstance<py::list>(cells)) return bindings::csr_block(sparse_layout(cells));
  FrameBlock made{.cells = cells_of<double, float, std::int8_t, std::int16_t, std::int32_t,
                                    std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t>(
                      cells.cast<std::vector<py::array>>())};
  if (block[1].is_none()) return made;
  made.kind = FrameBlock::Kind::factor;
  made.width = block[1].cast<Index>();
  if (block[2].is_none()) return made;
  const auto levels = block[2].cast<py::array_t<std::int32_t, py::array::c_style>>();
  made.levels.assign(levels.data(), levels.data() + levels.size());
  return made;
}

inline std::unique_ptr<Design> local_design(const py::object& X) {
  if (py::isinstance<py::array>(X)) return bindings::view_of(dense_layout(X));
  if (!py::hasattr(X, "blocks")) return bindings::view_of(sparse_layout(X));
  FrameBlocks blocks;
  for (const py::handle block : X.attr("blocks"))
    blocks.push_back(frame_block(block.cast<py::tuple>()));
  return std::make_unique<Frame>(X.attr("rows").cast<Index>(), std::move(blocks));
}

inline Values values(const py::handle& array) {
  if (array.is_none()) return {};
  require(py::isinstance<Doubles>(array), "expected a contiguous array of float64");
  const auto doubles = py::reinterpret_borrow<Doubles>(array);
  return {std::span(doubles.data(), doubles.size()), doubles.ndim() == 2 ? doubles.shape(1) : 1};
}

// A keyword that is absent keeps its default.
inline Options options(const py::dict& keywords) {
  Options options;
  bindings::for_each_field(options, [&]<class T>(const char* name, T& field) {
    const py::handle value = PyDict_GetItemString(keywords.ptr(), name);
    if (!value || value.is_none()) return;
    if constexpr (std::is_same_v<T, Values>) {
      field = values(value);
    } else {
      field = value.cast<T>();
    }
  });
  options.interrupted = check_signals;
  if (const py::handle callback = PyDict_GetItemString(keywords.ptr(), "callback");
      callback && !callback.is_none()) {
    options.callback = [callback](const Progress& at) {
      const Gil gil;
      return bool(py::bool_(callback(at.time, at.epochs, at.objective, at.gap, at.relative_gap)));
    };
  }
  // A progress bar reads this array from a thread of its own, and a torn row would do it no harm.
  if (const py::handle latest = PyDict_GetItemString(keywords.ptr(), "progress")) {
    options.observer = [row = py::reinterpret_borrow<Doubles>(latest).mutable_data()](
                           const Progress& at) { std::memcpy(row, &at, sizeof at); };
  }
  if (const py::handle keep = PyDict_GetItemString(keywords.ptr(), "checkpoint")) {
    options.checkpoint = [keep](const Model& model, double epochs) {
      const Gil gil;
      keep(to_array(model.coef()), to_vector(model.intercept()), epochs);
    };
  }
  return options;
}

}  // namespace fenchel::python
