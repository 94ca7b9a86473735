# A project that takes fenchel in with add_subdirectory.
cmake_minimum_required(VERSION 3.24)
project(embedded LANGUAGES CXX)

add_subdirectory(../.. fenchel)
add_executable(embedded ../../examples/cpp/logistic.cpp)
target_link_libraries(embedded PRIVATE fenchel::fenchel)
