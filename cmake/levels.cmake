# Turns FENCHEL_LEVELS into `fenchel_levels`, in which the host has its real name.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_CROSSCOMPILING)
  file(WRITE ${PROJECT_BINARY_DIR}/host_level.cpp
       "#include \"${PROJECT_SOURCE_DIR}/bindings/python/cpu_level.hpp\"\nint main() { return cpu_level(); }\n")
  try_run(fenchel_host_level compiled ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR}/host_level.cpp)
  set(host baseline)
  if(fenchel_host_level GREATER 2)
    set(host v${fenchel_host_level})
  endif()
  list(TRANSFORM FENCHEL_LEVELS REPLACE host ${host} OUTPUT_VARIABLE fenchel_levels)
  list(REMOVE_DUPLICATES fenchel_levels)
else()
  set(fenchel_levels baseline)
endif()

function(fenchel_compile_for target level)
  # Neither flag changes a result: they let loops with comparisons and square roots vectorise.
  target_compile_options(${target} PRIVATE -fno-trapping-math -fno-math-errno -Wall -Wextra)
  if(NOT level STREQUAL baseline)
    target_compile_options(${target} PRIVATE -march=x86-64-${level})
  endif()
endfunction()
