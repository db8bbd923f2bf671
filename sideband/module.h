/* Loads vmlinux or a kernel module (.ko) from its file, at the addresses where it ran. */
#pragma once

#include "sideband/kernel.h"

/* `file` must outlive `code` and `symbols`, whose offsets are addresses. */
enum hwt_status hwt_vmlinux_load(const struct hwt_elf *file, const struct hwt_kernel *kernel,
				 struct hwt_memory *code, struct hwt_symbols *symbols,
				 struct hwt_error *err);

/*
 * The same for a module whose code begins at `start`. It is linked against the kernel's exports;
 * a branch to a function that is not among them is left out of `code`.
 */
enum hwt_status hwt_module_load(const struct hwt_elf *file, uint64_t start,
				const struct hwt_kernel *kernel, struct hwt_memory *code,
				struct hwt_symbols *symbols, struct hwt_error *err);
