hwt_guest(workload workload.c -static -pthread)

add_executable(peer-opencsd peer.c peer_opencsd.c)
target_link_libraries(peer-opencsd PRIVATE hwt-core)
if(TARGET dep::ipt)
  add_executable(peer-libipt peer.c peer_libipt.c)
  target_link_libraries(peer-libipt PRIVATE hwt-core)
endif()
