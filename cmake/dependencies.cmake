# Under pip and in a developer's environment, Eigen comes from the package cmeel-eigen.
if(Python_EXECUTABLE)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "from importlib.metadata import distribution as d; print(d('cmeel-eigen').locate_file('cmeel.prefix'))"
    OUTPUT_VARIABLE eigen_prefix OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_package(Eigen3 REQUIRED NO_MODULE HINTS ${eigen_prefix})
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "fenchel needs Eigen 3.4 or later, but found ${Eigen3_VERSION}")
endif()

# Python does not look along the PATH for a module's DLLs, so the compiler's libraries go inside it.
if(MINGW AND FENCHEL_PYTHON)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  add_link_options(-static)
endif()

if(FENCHEL_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()

# The Python extension borrows SciPy's BLAS when it is imported.
if(FENCHEL_BLAS_LIBRARIES)
  set(fenchel_blas ${FENCHEL_BLAS_LIBRARIES})
elseif(NOT FENCHEL_PYTHON)
  find_package(LAPACK REQUIRED)
  set(fenchel_blas LAPACK::LAPACK)
endif()
