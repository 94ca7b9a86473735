cmake_minimum_required(VERSION 3.24)
project(fenchel_cpp_example LANGUAGES CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(fenchel 0.1 REQUIRED)
add_executable(logistic logistic.cpp)
target_link_libraries(logistic PRIVATE fenchel::fenchel)
