// A module that runs on any processor, and tells the package which build of the core to import.
#include <Python.h>

#include "../shared/cpu_level.hpp"

PyMODINIT_FUNC PyInit__cpu() {  // NOLINT(bugprone-reserved-identifier): Python sets the name
  static PyModuleDef definition = {
      PyModuleDef_HEAD_INIT, "_cpu", nullptr, -1, nullptr, nullptr, nullptr, nullptr, nullptr};
  PyObject* module = PyModule_Create(&definition);
  if (module && PyModule_AddIntConstant(module, "level", cpu_level()) < 0) Py_CLEAR(module);
  return module;
}
