# The other tests leave the inputs that they make in these folders.
foreach(target perf_data metadata frames intel_pt cs_etm ini jitdump archive events counts linux_image eh_frame pclntab bb_addr_map qemu_log guest x86 gdb_packets gdb_requests)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests/seeds/${target})
endforeach()

# Every build compiles the targets, so that they are linted and kept in step.
add_library(fuzz-targets OBJECT targets.c)
target_link_libraries(fuzz-targets PUBLIC hwt-core)
if(HWTRACE_SANITIZE MATCHES fuzzer)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz-targets -fsanitize=fuzzer)
endif()
