// Every passage between the core and Python. The interpreter may exit while a daemon thread fits.
#pragma once

#include <pybind11/pybind11.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "fenchel/core/context.hpp"

namespace fenchel::python {

namespace py = pybind11;

// Set as Python begins to exit. From then on only this thread may fit.
inline std::atomic<std::thread::id> exiting_thread;

inline void stop_if_exiting() {
  const std::thread::id exiting = exiting_thread;
  if (exiting != std::thread::id() && exiting != std::this_thread::get_id()) throw Interrupted();
}

// Runs a call of Python's C interface. Before 3.14, an exiting interpreter ends a thread that asks
// for the GIL by unwinding its stack, which C++ frames do not survive. This one sleeps instead.
template <class Call>
auto or_sleep_until_exit(Call call) {
  struct Sleeper {
    bool has_returned = false;
    ~Sleeper() {
      while (!has_returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } sleeper;
  const auto result = call();
  sleeper.has_returned = true;
  return result;
}

// Holds the GIL within a job that runs without it.
class Gil {
 public:
  Gil() : state_((stop_if_exiting(), or_sleep_until_exit(PyGILState_Ensure))) {}
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

template <class Job>
auto without_gil(Job job) {
  struct Released {
    PyThreadState* state = PyEval_SaveThread();
    ~Released() {
      or_sleep_until_exit([this] { return PyEval_RestoreThread(state), true; });
    }
  };
  stop_if_exiting();
  const Released released;
  return job();
}

// Python code gives up the GIL and asks for it again at any point.
template <class... Arguments>
py::object call(const py::handle& function, Arguments&&... arguments) {
  const py::tuple packed = py::make_tuple(std::forward<Arguments>(arguments)...);
  PyObject* result =
      or_sleep_until_exit([&] { return PyObject_CallObject(function.ptr(), packed.ptr()); });
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

// Takes the GIL for a moment, to run Python's signal handlers. One that raises stops the fit.
inline bool check_signals() {
  const Gil gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  return false;
}

}  // namespace fenchel::python
