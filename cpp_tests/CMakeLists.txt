enable_language(C)
list(GET fenchel_levels 0 level)

# The suites are few, since each that fits a model compiles all the solvers.
foreach(suite IN ITEMS parts plan fits low_rank_and_optimize)
  add_executable(test_${suite} test_${suite}.cpp)
  target_link_libraries(test_${suite} PRIVATE fenchel::fenchel)
  fenchel_compile_for(test_${suite} ${level})
  add_test(NAME ${suite} COMMAND test_${suite})
endforeach()

add_executable(test_c_interface test_c_interface.c)
add_executable(lasso ../examples/c/lasso.c)
foreach(program IN ITEMS test_c_interface lasso)
  set_target_properties(${program} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(${program} PRIVATE -Wall -Wextra -Wpedantic -Werror)
  target_link_libraries(${program} PRIVATE fenchel::c m)
  add_test(NAME ${program} COMMAND ${program})
endforeach()

get_property(all_tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${all_tests} PROPERTIES ENVIRONMENT OPENBLAS_NUM_THREADS=1 TIMEOUT 600)
