// Views of Python's arrays and keywords as the core's types. The package has already given each
// array a supported type, and holds on to it for the length of the call.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>

#include "fenchel/fenchel.hpp"

namespace fenchel::python {

namespace py = pybind11;

using Doubles = py::array_t<double, py::array::c_style>;

template <class T>
bool holds(const py::handle& array) {
  return py::isinstance<py::array_t<T, 0>>(array);
}

template <class T>
std::unique_ptr<Design> dense_view(const py::array& X) {
  const Order order = X.strides(1) == sizeof(T) || X.shape(1) == 1 ? Order::rows : Order::columns;
  const Index stride = X.strides(order == Order::rows ? 0 : 1) / Index{sizeof(T)};
  return std::make_unique<Dense<T>>(static_cast<const T*>(X.data()), X.shape(0), X.shape(1), order,
                                    stride);
}

template <class T, class I>
std::unique_ptr<Design> sparse_view(const py::handle& X) {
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
  return std::make_unique<Sparse<T, I>>(
      static_cast<const T*>(values.data()), static_cast<const I*>(indices.data()),
      static_cast<const I*>(offsets.data()), values.size(), rows, cols, order);
}

inline std::unique_ptr<Design> design(const py::object& X) {
  if (py::isinstance<py::array>(X))
    return holds<float>(X) ? dense_view<float>(X) : dense_view<double>(X);
  const bool floats = holds<float>(X.attr("data"));
  if (holds<std::int32_t>(X.attr("indices"))) {
    return floats ? sparse_view<float, std::int32_t>(X) : sparse_view<double, std::int32_t>(X);
  }
  return floats ? sparse_view<float, std::int64_t>(X) : sparse_view<double, std::int64_t>(X);
}

inline Values values(const py::handle& array) {
  if (array.is_none()) return {};
  require(py::isinstance<Doubles>(array), "expected a contiguous array of float64");
  const auto doubles = py::reinterpret_borrow<Doubles>(array);
  return {std::span(doubles.data(), doubles.size()), doubles.ndim() == 2 ? doubles.shape(1) : 1};
}

// Takes the GIL for a moment, to run Python's signal handlers. One that raises stops the fit.
inline bool check_signals() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  return false;
}

// A keyword that is absent keeps its default.
inline Options options(const py::dict& keywords) {
  Options options;
  const auto read = [&]<class T>(const char* name, T& field) {
    const py::handle value = PyDict_GetItemString(keywords.ptr(), name);
    if (!value || value.is_none()) return;
    if constexpr (std::is_same_v<T, Values>) {
      field = values(value);
    } else {
      field = value.cast<T>();
    }
  };
  read("loss", options.loss);
  read("quantile", options.quantile);
  read("delta", options.delta);
  read("penalty", options.penalty);
  read("lambd", options.lambd);
  read("lambd2", options.lambd2);
  read("lambd3", options.lambd3);
  read("penalty_factor", options.penalty_factor);
  read("groups", options.groups);
  read("lower", options.lower);
  read("upper", options.upper);
  read("standardize", options.standardize);
  read("fit_intercept", options.fit_intercept);
  read("sample_weight", options.sample_weight);
  read("offset", options.offset);
  read("solver", options.solver);
  read("solver_options", options.solver_options);
  read("tol", options.tol);
  read("max_epochs", options.max_epochs);
  read("check_every", options.check_every);
  read("init_coef", options.init_coef);
  read("init_intercept", options.init_intercept);
  read("n_threads", options.n_threads);
  read("random_state", options.random_state);
  options.interrupted = check_signals;
  if (const py::handle callback = PyDict_GetItemString(keywords.ptr(), "callback");
      callback && !callback.is_none()) {
    options.callback = [callback](const Progress& at) {
      const py::gil_scoped_acquire gil;
      return bool(py::bool_(callback(at.time, at.epochs, at.objective, at.gap, at.relative_gap)));
    };
  }
  return options;
}

}  // namespace fenchel::python
