/*
 * Reads .gnu_debugdata (MiniDebugInfo): a small xz-compressed ELF file in which Android and Fedora
 * keep the function names of a stripped file.
 */
#pragma once

#include "base/buffer.h"
#include "elf/elf.h"

/* Leaves `inner` closed if `file` has no usable .gnu_debugdata. `bytes` must outlive `inner`. */
void hwt_debug_data_open(const struct hwt_elf *file, struct hwt_buffer *bytes,
			 struct hwt_elf *inner);
