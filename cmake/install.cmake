# The headers, and the files that find_package(fenchel) reads.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fenchel)

set_target_properties(fenchel_headers PROPERTIES EXPORT_NAME headers)
install(TARGETS fenchel fenchel_headers EXPORT fenchel-cxx)
install(EXPORT fenchel-cxx NAMESPACE fenchel:: DESTINATION ${package_dir})
install(DIRECTORY include/ TYPE INCLUDE)
if(FENCHEL_C)
  install(EXPORT fenchel-c NAMESPACE fenchel:: DESTINATION ${package_dir})
endif()

configure_file(cmake/fenchel-config.cmake.in fenchel-config.cmake @ONLY)
write_basic_package_version_file(fenchel-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/fenchel-config.cmake
              ${PROJECT_BINARY_DIR}/fenchel-config-version.cmake DESTINATION ${package_dir})
