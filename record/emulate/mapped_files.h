/*
 * Which files an emulated process has mapped privately, and where. Reading /proc/PID/maps takes
 * time for every mapping, and a JIT compiler makes thousands. So it is read once, and again only
 * after a change that is not known in detail.
 */
#pragma once

#include "record/emulate/channel.h"
#include "record/emulate/range_map.h"

/* Set the first two, and zero the rest. Addresses are the guest's, unless said otherwise. */
struct hwt_mapped_files {
	const char *maps;     /* the path of QEMU's /proc/PID/maps */
	uintptr_t guest_base; /* QEMU's address of the guest's address 0 */
	bool is_current;      /* clear this to have the maps read again */
	struct hwt_range_map by_host_address;
};

/* If a file is at `address`, fills in `map` from there on, but for its size and build ID. */
bool hwt_mapped_files_find(struct hwt_mapped_files *files, uint64_t address,
			   struct hwt_emu_mapping *map);

/* For QEMU's own process: it has mapped that part of `fd`, or if that is -1, other memory. */
void hwt_mapped_files_add(struct hwt_mapped_files *files, uint64_t start, uint64_t size, int fd,
			  uint64_t offset);
