# Turns FENCHEL_LEVELS into `fenchel_levels`, in ascending order, with the host's real name.
set(fenchel_levels baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES arm64)
  set(host baseline)
  if("host" IN_LIST FENCHEL_LEVELS AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
    file(CONFIGURE OUTPUT host_level.cpp CONTENT
         "#include \"${PROJECT_SOURCE_DIR}/bindings/shared/cpu_level.hpp\"\nint main() { return cpu_level(); }\n")
    try_run(fenchel_host_level compiled ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR}/host_level.cpp)
    if(fenchel_host_level GREATER 2)
      set(host v${fenchel_host_level})
    endif()
  endif()
  list(TRANSFORM FENCHEL_LEVELS REPLACE host ${host} OUTPUT_VARIABLE fenchel_levels)
  list(REMOVE_DUPLICATES fenchel_levels)
  list(SORT fenchel_levels)
endif()

function(fenchel_compile_for target level)
  target_compile_options(${target} PRIVATE -Wall -Wextra)
  if(NOT level STREQUAL baseline)
    target_compile_options(${target} PRIVATE -march=x86-64-${level})
  endif()
  # These compilers warn of their own AVX-512 intrinsics (GCC bug 105593).
  if(level STREQUAL v4 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU
     AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12.3)
    target_compile_options(${target} PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
endfunction()
