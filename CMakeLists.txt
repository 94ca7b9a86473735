cmake_minimum_required(VERSION 3.24)
project(fenchel VERSION 0.1.0 LANGUAGES CXX)

option(FENCHEL_OPENMP "Use threads, if the compiler has OpenMP" ON)
option(FENCHEL_PYTHON "Build the Python extension" OFF)
option(FENCHEL_TESTS "Build the C++ tests and the example" OFF)
set(FENCHEL_LEVELS "baseline;host" CACHE STRING
    "Instruction levels of the Python extension: any of baseline, v3, v4 and host")

if(FENCHEL_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
include(cmake/dependencies.cmake)
include(cmake/levels.cmake)

# The headers call the standard BLAS symbols. Whoever links them in chooses the BLAS.
add_library(fenchel INTERFACE)
add_library(fenchel::fenchel ALIAS fenchel)
target_include_directories(fenchel INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(fenchel INTERFACE cxx_std_20)
target_link_libraries(fenchel INTERFACE Eigen3::Eigen)
if(OpenMP_CXX_FOUND)
  target_link_libraries(fenchel INTERFACE OpenMP::OpenMP_CXX)
endif()

if(FENCHEL_PYTHON)
  add_subdirectory(bindings/python)
endif()
if(FENCHEL_TESTS)
  enable_testing()
  add_subdirectory(cpp_tests)
endif()
