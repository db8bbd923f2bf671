include(CMakePackageConfigHelpers)

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/hwtrace.map)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(libhwtrace SHARED ${sources})
target_link_libraries(libhwtrace PRIVATE hwt-core)
target_link_options(libhwtrace PRIVATE -Wl,--version-script=${version_script} -Wl,--as-needed)
target_include_directories(libhwtrace INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(libhwtrace PROPERTIES OUTPUT_NAME hwtrace EXPORT_NAME hwtrace SOVERSION 1
                      PUBLIC_HEADER hwtrace.h LINK_DEPENDS ${version_script})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hwtrace)
install(TARGETS libhwtrace EXPORT hwtrace)
install(EXPORT hwtrace NAMESPACE hwtrace:: FILE hwtrace-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(hwtrace-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hwtrace-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH prefix_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(hwtrace.pc.in hwtrace.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hwtrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_subdirectory(python)
