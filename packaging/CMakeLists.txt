# The program finds these from its own place, so the prefix can be moved.
set(own_folder lib/hwtrace)
install(TARGETS hwtrace RUNTIME DESTINATION bin)
install(TARGETS hwtrace-qemu hwtrace-qemu-system LIBRARY DESTINATION ${own_folder})
install(PROGRAMS ../scripts/build-qemu DESTINATION ${own_folder})
foreach(arch ${HWT_GUEST_ARCHES})
  install(PROGRAMS ${PROJECT_BINARY_DIR}/selftest/exercise-${arch} DESTINATION ${own_folder}/selftest)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/examples/sort-static-${arch} DESTINATION ${own_folder}/examples
          RENAME sort-${arch})
endforeach()

install(FILES hwtrace.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME hwtrace)
set(HWTRACE_ZSH_FOLDER ${CMAKE_INSTALL_DATADIR}/zsh/site-functions CACHE STRING "Where zsh's completions go")
install(FILES hwtrace.zsh DESTINATION ${HWTRACE_ZSH_FOLDER} RENAME _hwtrace)
install(FILES ../README.md ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../examples/calls.c ../examples/slowest.py ../examples/sort.c DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

# The program writes its own manual pages, so it must be able to run here.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT man1/hwtrace.1
                     COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual $<TARGET_FILE:hwtrace> man1
                     DEPENDS hwtrace manual)
  add_custom_target(manual ALL DEPENDS man1/hwtrace.1)
  install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1 DESTINATION ${CMAKE_INSTALL_MANDIR})
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The hwtrace project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "record and decode Arm CoreSight and Intel PT trace")
set(CPACK_PACKAGE_DESCRIPTION "Gives every branch that a program took, as text, counts, timelines,
compiler profiles or coverage. Without trace hardware it records under QEMU.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
list(JOIN HWT_LAZY_PACKAGES ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/triggers ${CMAKE_CURRENT_SOURCE_DIR}/prerm)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "qemu-user | qemu-user-static")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3 (>= 3.10), qemu-system-arm, libdebuginfod1 | libdebuginfod1t64")
set(CPACK_STRIP_FILES ON)
include(CPack)
