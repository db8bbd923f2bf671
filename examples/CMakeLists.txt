hwt_guest(sort sort.c)
hwt_guest(sort-static sort.c -static) # to be installed, where the other C library may be missing

add_executable(calls calls.c)
target_link_libraries(calls PRIVATE libhwtrace)
if(HWTRACE_SANITIZE)
  target_link_options(calls PRIVATE -fsanitize=${HWTRACE_SANITIZE})
endif()
