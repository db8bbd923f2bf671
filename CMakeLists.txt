cmake_minimum_required(VERSION 3.18)
project(hwtrace VERSION 0.1.0 LANGUAGES C)

option(HWTRACE_WERROR "Treat warnings as errors" OFF)
option(HWTRACE_LIBIPT "Use libipt, if it is installed, as the reference engine for Intel PT" ON)
option(HWTRACE_TESTS "Build the tests and the benchmark" ON)
set(HWTRACE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)
include(cmake/Guests.cmake)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 HWT_VERSION="${PROJECT_VERSION}"
                        HWT_HAVE_LIBIPT=$<TARGET_EXISTS:dep::ipt>)
add_compile_options(-Wall -Wextra -Wshadow -Wundef -Wvla -Wstrict-prototypes -Wmissing-prototypes
                    -Wformat-security $<$<BOOL:${HWTRACE_WERROR}>:-Werror>)

# QEMU loads the plugin, so it is built apart, with neither sanitizers nor the rest of hwtrace.
set(shared_with_plugin
    base/arena.c base/buffer.c base/causes.c base/error.c base/file.c base/map.c
    base/notes.c base/pages.c base/read_log.c base/text.c base/vec.c
    base/lazy_file.c elf/elf.c
    decoders/insn.c decoders/insn_arm.c decoders/insn_x86.c decoders/insn_x86_common.c
    decoders/insn_x86_encoding.c
    record/maps.c record/path.c record/emulate/block.c record/emulate/channel.c record/emulate/program.c
    record/emulate/known_code.c record/emulate/mapped_files.c record/emulate/range_map.c)
file(GLOB plugin_sources CONFIGURE_DEPENDS record/emulate/plugin/*.c)
add_library(hwtrace-qemu MODULE ${plugin_sources} ${shared_with_plugin})
set_target_properties(hwtrace-qemu PROPERTIES PREFIX "")
target_link_libraries(hwtrace-qemu PRIVATE dep::elf dep::dw dep::zydis Threads::Threads ${CMAKE_DL_LIBS})
# Both plugins are also preloaded, perhaps into a wrapper script's shell, which has none of QEMU's symbols.
target_link_options(hwtrace-qemu PRIVATE LINKER:-z,lazy)

file(GLOB system_plugin_sources CONFIGURE_DEPENDS record/emulate/system/plugin/*.c)
add_library(hwtrace-qemu-system MODULE ${system_plugin_sources} base/buffer.c base/error.c base/text.c
            decoders/insn_arm.c record/emulate/channel.c record/emulate/plugin/qemu.c
            record/emulate/system/log_line.c)
set_target_properties(hwtrace-qemu-system PROPERTIES PREFIX "")
target_link_libraries(hwtrace-qemu-system PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(hwtrace-qemu-system PRIVATE LINKER:-z,lazy)

# One library for each layer would add nothing: scripts/lint checks the order of includes.
file(GLOB core_sources CONFIGURE_DEPENDS
     base/*.c perfdata/*.c metadata/*.c aux/*.c elf/*.c sideband/*.c symbols/*.c
     decoders/*.c decoders/*/*.c
     input/*.c flow/*.c flow/*/*.c analysis/*.c analysis/*/*.c format/*.c format/*/*.c
     rewrite/*.c replay/*.c session/*.c record/*.c record/kernel/*.c record/emulate/*.c
     record/emulate/log/*.c record/emulate/system/*.c selftest/*.c)
if(NOT TARGET dep::ipt)
  list(FILTER core_sources EXCLUDE REGEX "/libipt\\.c$")
endif()
add_library(hwt-core STATIC ${core_sources})
set_target_properties(hwt-core PROPERTIES POSITION_INDEPENDENT_CODE ON) # for libhwtrace
target_link_libraries(hwt-core PUBLIC dep::elf dep::dw dep::iberty dep::zydis dep::opencsd
                      ${CMAKE_DL_LIBS} dep::zstd dep::lzma dep::archive dep::inih
                      $<TARGET_NAME_IF_EXISTS:dep::ipt> Threads::Threads)
target_include_directories(hwt-core PRIVATE ${capstone_INCLUDE_DIR})
target_compile_definitions(hwt-core PRIVATE ${HWT_LAZY_SONAMES})
target_link_options(hwt-core PUBLIC LINKER:--as-needed) # drops the libraries that are loaded on first use
# GCC copies small structures in wide loads, which stall on the narrow stores just before them.
target_compile_options(hwt-core PRIVATE $<$<C_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
if(HWTRACE_SANITIZE)
  target_compile_options(hwt-core PUBLIC -fsanitize=${HWTRACE_SANITIZE} -fno-sanitize-recover=all
                         -fno-omit-frame-pointer)
  target_link_options(hwt-core PUBLIC -fsanitize=${HWTRACE_SANITIZE})

  # A sanitizer can pass on OpenCSD's exceptions only if the C++ library is there from the start.
  target_link_options(hwt-core PUBLIC LINKER:--no-as-needed)

  # ThreadSanitizer cannot follow a fence. Ours order us with the kernel, which it does not see.
  target_compile_options(hwt-core PUBLIC $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_library(hwt-cli OBJECT ${cli_sources})
target_link_libraries(hwt-cli PUBLIC hwt-core)
add_executable(hwtrace)
target_link_libraries(hwtrace PRIVATE hwt-cli)
add_dependencies(hwtrace hwtrace-qemu hwtrace-qemu-system)
configure_file(scripts/build-qemu build-qemu COPYONLY)

include(GNUInstallDirs)
enable_testing()
add_subdirectory(lib)
add_subdirectory(selftest)
add_subdirectory(examples)
if(HWTRACE_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
add_subdirectory(packaging)
