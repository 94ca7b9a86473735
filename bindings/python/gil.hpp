// Every passage between the core and Python. The interpreter may exit while a daemon thread fits.
#pragma once

#include <pybind11/pybind11.h>

#include <atomic>
#include <thread>

#include "fenchel/core/context.hpp"

namespace fenchel::python {

namespace py = pybind11;

// Set as Python begins to exit. From then on only this thread may fit.
inline std::atomic<std::thread::id> exiting_thread;

inline void stop_if_exiting() {
  const std::thread::id exiting = exiting_thread;
  if (exiting != std::thread::id() && exiting != std::this_thread::get_id()) throw Interrupted();
}

// Holds the GIL within a job that runs without it.
class Gil {
 public:
  Gil() : state_((stop_if_exiting(), PyGILState_Ensure())) {}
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
    ~Released() { PyEval_RestoreThread(state); }
  };
  stop_if_exiting();
  const Released released;
  return job();
}

// Takes the GIL for a moment, to run Python's signal handlers. One that raises stops the fit.
inline bool check_signals() {
  const Gil gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  return false;
}

}  // namespace fenchel::python
