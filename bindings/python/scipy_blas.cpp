// Defines the BLAS symbols that the core calls, and forwards them to the library inside SciPy.
#include "scipy_blas.hpp"

#include <Python.h>

#include <stdexcept>
#include <string>

namespace {

void* find_routine(const char* module_name, const char* name) {
  PyObject* module = PyImport_ImportModule(module_name);
  PyObject* capsules = module ? PyObject_GetAttrString(module, "__pyx_capi__") : nullptr;
  PyObject* capsule = capsules ? PyDict_GetItemString(capsules, name) : nullptr;
  void* routine = capsule ? PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)) : nullptr;
  Py_XDECREF(capsules);
  Py_XDECREF(module);
  if (!routine)
    throw std::runtime_error(std::string("cannot load ") + name + " from " + module_name);
  return routine;
}

// Every argument of a Fortran routine is a pointer.
using Arg = const void*;

struct Routine {
  void* address = nullptr;

  template <class... Args>
  void operator()(Args... args) const {
    reinterpret_cast<void (*)(Args...)>(address)(args...);
  }
};

Routine ssyrk, dsyrk, dgemm, dtrsm, dtrsv, dpotrf, dsyev;

}  // namespace

void load_scipy_blas() {
  const char* blas = "scipy.linalg.cython_blas";
  ssyrk = {find_routine(blas, "ssyrk")};
  dsyrk = {find_routine(blas, "dsyrk")};
  dgemm = {find_routine(blas, "dgemm")};
  dtrsm = {find_routine(blas, "dtrsm")};
  dtrsv = {find_routine(blas, "dtrsv")};
  const char* lapack = "scipy.linalg.cython_lapack";
  dpotrf = {find_routine(lapack, "dpotrf")};
  dsyev = {find_routine(lapack, "dsyev")};
}

extern "C" {
void ssyrk_(Arg a, Arg b, Arg c, Arg d, Arg e, Arg f, Arg g, Arg h, Arg i, Arg j) {
  ssyrk(a, b, c, d, e, f, g, h, i, j);
}
void dsyrk_(Arg a, Arg b, Arg c, Arg d, Arg e, Arg f, Arg g, Arg h, Arg i, Arg j) {
  dsyrk(a, b, c, d, e, f, g, h, i, j);
}
void dgemm_(Arg a, Arg b, Arg c, Arg d, Arg e, Arg f, Arg g, Arg h, Arg i, Arg j, Arg k, Arg l,
            Arg m) {
  dgemm(a, b, c, d, e, f, g, h, i, j, k, l, m);
}
void dtrsm_(Arg a, Arg b, Arg c, Arg d, Arg e, Arg f, Arg g, Arg h, Arg i, Arg j, Arg k) {
  dtrsm(a, b, c, d, e, f, g, h, i, j, k);
}
void dtrsv_(Arg a, Arg b, Arg c, Arg d, Arg e, Arg f, Arg g, Arg h) {
  dtrsv(a, b, c, d, e, f, g, h);
}
void dpotrf_(Arg a, Arg b, Arg c, Arg d, Arg e) { dpotrf(a, b, c, d, e); }
void dsyev_(Arg a, Arg b, Arg c, Arg d, Arg e, Arg f, Arg g, Arg h, Arg i) {
  dsyev(a, b, c, d, e, f, g, h, i);
}
}
