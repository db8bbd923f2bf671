# Programs to be traced are built for both architectures, with whichever compilers are installed.

set(HWT_GUEST_ARCHES "")
foreach(arch x86_64 aarch64)
  find_program(HWT_CC_${arch} ${arch}-linux-gnu-gcc)
  if(HWT_CC_${arch})
    list(APPEND HWT_GUEST_ARCHES ${arch})
  else()
    message(STATUS "No ${arch}-linux-gnu-gcc: examples and tests for ${arch} are left out")
  endif()
endforeach()

# hwt_guest(NAME SOURCE [FLAG...]) builds NAME-ARCH in the current binary folder.
# @ARCH@ in SOURCE stands for the architecture; one that has no such source, or
# no compiler for C++ source, is passed over.
function(hwt_guest name source)
  foreach(ARCH ${HWT_GUEST_ARCHES})
    string(CONFIGURE ${CMAKE_CURRENT_SOURCE_DIR}/${source} path @ONLY)
    if(source MATCHES "\\.cc$")
      find_program(HWT_CXX_${ARCH} ${ARCH}-linux-gnu-g++)
    endif()
    if(EXISTS ${path} AND (HWT_CXX_${ARCH} OR NOT source MATCHES "\\.cc$"))
      add_custom_command(
        OUTPUT ${name}-${ARCH}
        COMMAND ${HWT_CC_${ARCH}} -O2 -g -Wall -Wextra -D_GNU_SOURCE -Wl,--build-id
                ${path} ${ARGN} -o ${name}-${ARCH}
        DEPENDS ${path}
        VERBATIM)
      add_custom_target(guest-${name}-${ARCH} ALL DEPENDS ${name}-${ARCH})
    endif()
  endforeach()
endfunction()
