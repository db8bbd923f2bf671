/*
 * Finds arm64's KPTI trampoline, so that its code can be saved.
 *
 * With page table isolation (KPTI), arm64 enters and leaves the kernel through a trampoline. That
 * runs at a second, fixed address, which neither /proc/kallsyms nor /proc/kcore mentions. KASLR
 * turns KPTI on for most cores before Armv8.5, so without this each system call would be a gap.
 */
#pragma once

#include "sideband/kcore.h"

struct hwt_trampoline {
	uint64_t start, size; /* in the kernel's image */
	uint64_t exit_offset; /* of the part that returns to user space */
	uint64_t alias;	      /* where it runs */
};

/* False if the kernel has none, or it cannot be found without CONFIG_KALLSYMS_ALL. */
bool hwt_trampoline_find(struct hwt_cursor kallsyms, const struct hwt_kcore *kcore,
			 struct hwt_trampoline *trampoline);
