# Finds the libraries. scripts/install-deps installs them on Debian and Ubuntu.

# hwt_find(NAME HEADER LIBRARY [OPTIONAL]) defines the target dep::NAME if both are found.
function(hwt_find name header library)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${library})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    add_library(dep::${name} INTERFACE IMPORTED)
    target_include_directories(dep::${name} INTERFACE ${${name}_INCLUDE_DIR})
    target_link_libraries(dep::${name} INTERFACE ${${name}_LIBRARY})
  elseif(NOT "OPTIONAL" IN_LIST ARGN)
    message(FATAL_ERROR "lib${library} or its header ${header} is missing: run scripts/install-deps")
  endif()
endfunction()

find_package(Threads REQUIRED)
hwt_find(elf gelf.h elf)
hwt_find(dw elfutils/libdwelf.h dw)
hwt_find(iberty libiberty/demangle.h iberty)
hwt_find(zstd zstd.h zstd)
hwt_find(archive archive.h archive)
hwt_find(lzma lzma.h lzma)
hwt_find(inih ini.h inih)
hwt_find(capstone capstone/capstone.h capstone)
hwt_find(zydis Zydis/Zydis.h Zydis)
hwt_find(opencsd opencsd/c_api/opencsd_c_api.h opencsd_c_api)

# These are loaded on first use, so the program and the package have to name their versions.
foreach(name archive capstone opencsd)
  get_filename_component(stem ${${name}_LIBRARY} NAME_WE)
  file(STRINGS ${${name}_LIBRARY} ${name}_SONAME REGEX "^${stem}\\.so\\.[0-9]+$" LIMIT_COUNT 1)
  if(NOT ${name}_SONAME)
    message(FATAL_ERROR "${${name}_LIBRARY} is not a shared library with a version")
  endif()
  string(TOUPPER ${name} upper)
  string(REGEX MATCH "[0-9]+$" major ${${name}_SONAME})
  list(APPEND HWT_LAZY_SONAMES HWT_${upper}_SONAME="${${name}_SONAME}")
  list(APPEND HWT_LAZY_PACKAGES lib${name}${major})
endforeach()

# Debian has no arm64 build of libipt. Without it, the fast engine still decodes Intel PT.
if(HWTRACE_LIBIPT)
  hwt_find(ipt intel-pt.h ipt OPTIONAL)
endif()

hwt_find(cmocka cmocka.h cmocka OPTIONAL)
