find_package(pybind11 CONFIG REQUIRED)

# These two spend most of their compile time on the same headers.
set_source_files_properties(low_rank.cpp optimize.cpp PROPERTIES UNITY_GROUP parts)

# One module for each level, because a linker would merge the builds of an inline function.
foreach(level IN LISTS fenchel_levels)
  pybind11_add_module(_core_${level} NO_EXTRAS module.cpp low_rank.cpp optimize.cpp scipy_blas.cpp)
  set_target_properties(_core_${level} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_link_libraries(_core_${level} PRIVATE fenchel::headers)
  target_compile_definitions(_core_${level} PRIVATE FENCHEL_MODULE=_core_${level})
  fenchel_compile_for(_core_${level} ${level})
  install(TARGETS _core_${level} DESTINATION fenchel)
endforeach()

Python_add_library(_cpu MODULE WITH_SOABI cpu.cpp)
install(TARGETS _cpu DESTINATION fenchel)
