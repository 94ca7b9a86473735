enable_language(C)
list(GET fenchel_levels 0 level)

# Whatever includes the solvers takes minutes to compile. So the C++ suites share one translation
# unit with the C interface, in a library that is otherwise built as libfenchel is.
set(suites parts plan fits low_rank_and_optimize)
list(TRANSFORM suites REPLACE .+ test_\\0.cpp OUTPUT_VARIABLE sources)
fenchel_add_c_library(tested ${level} runner.cpp ${sources})
set_target_properties(tested PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(run_suite main.c)
add_executable(test_c_interface test_c_interface.c)
add_executable(lasso ../examples/c/lasso.c)
set(programs run_suite test_c_interface lasso)
foreach(program IN LISTS programs)
  set_target_properties(${program} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(${program} PRIVATE -Wall -Wextra -Wpedantic -Werror)
  target_link_libraries(${program} PRIVATE tested m)
endforeach()
add_custom_target(tests DEPENDS ${programs})

foreach(suite IN LISTS suites)
  add_test(NAME ${suite} COMMAND run_suite ${suite})
endforeach()
add_test(NAME test_c_interface COMMAND test_c_interface)
add_test(NAME lasso COMMAND lasso)
get_property(all_tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${all_tests} PROPERTIES ENVIRONMENT OPENBLAS_NUM_THREADS=1 TIMEOUT 600)
