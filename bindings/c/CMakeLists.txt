# A shared library of the C interface, and of any further sources.
function(fenchel_add_c_library target level)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  add_library(${target} SHARED ${ARGN} ${here}/fenchel.cpp)
  target_link_libraries(${target} PRIVATE fenchel::fenchel)
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${here}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  fenchel_compile_for(${target} ${level})
  set_target_properties(${target} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# The lowest level is the library that programs link. glibc's loader prefers a build of a higher
# level, from the folder glibc-hwcaps, whenever the processor can run it.
list(GET fenchel_levels 0 lowest)
set(levels ${lowest})
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(levels ${fenchel_levels})
endif()

foreach(level IN LISTS levels)
  set(target fenchel_c_${level})
  fenchel_add_c_library(${target} ${level})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME fenchel EXPORT_NAME c SOVERSION 1 INSTALL_RPATH_USE_LINK_PATH ON)
  if(level STREQUAL lowest)
    add_library(fenchel::c ALIAS ${target})
    install(TARGETS ${target} EXPORT fenchel-c)
  else()
    set(folder glibc-hwcaps/x86-64-${level})
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
    install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder} NAMELINK_SKIP)
  endif()
endforeach()
install(FILES fenchel.h TYPE INCLUDE)
