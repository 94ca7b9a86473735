// Defines the BLAS symbols that the core calls, and forwards them to the library inside SciPy.
#include "scipy_blas.hpp"

#include <pybind11/pybind11.h>

#include <string>
#include <string_view>

namespace {

namespace py = pybind11;

// The C type of a routine, as Cython spells it, from a letter for each argument: c for a character,
// i for an int, s for a float and d for a double.
std::string signature_of(const std::string& library, std::string_view arguments) {
  const std::string real =
      "__pyx_t_5scipy_6linalg_" + std::to_string(library.size()) + library + "_";
  std::string list;
  for (const char kind : arguments) {
    list += list.empty() ? "" : ", ";
    list += kind == 'c' ? "char" : kind == 'i' ? "int" : real + kind;
    list += " *";
  }
  return "void (" + list + ")";
}

// A capsule's name is its routine's type. One of another type would read our arguments wrongly.
void* find_routine(const std::string& library, const char* name, std::string_view arguments) {
  const py::module_ module = py::module_::import(("scipy.linalg." + library).c_str());
  const py::capsule routine = module.attr("__pyx_capi__")[name];
  if (routine.name() != signature_of(library, arguments)) {
    throw py::import_error(
        std::string("fenchel needs a SciPy whose BLAS takes 32-bit integers, but its ") + name +
        " has the type " + routine.name());
  }
  return routine.get_pointer();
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
  const char* blas = "cython_blas";
  ssyrk = {find_routine(blas, "ssyrk", "cciississi")};
  dsyrk = {find_routine(blas, "dsyrk", "cciiddiddi")};
  dgemm = {find_routine(blas, "dgemm", "cciiiddididdi")};
  dtrsm = {find_routine(blas, "dtrsm", "cccciiddidi")};
  dtrsv = {find_routine(blas, "dtrsv", "cccididi")};
  const char* lapack = "cython_lapack";
  dpotrf = {find_routine(lapack, "dpotrf", "cidii")};
  dsyev = {find_routine(lapack, "dsyev", "ccididdii")};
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
