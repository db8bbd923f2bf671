/* Android and Fedora keep a stripped file's function names inside it, as a small ELF file in xz. */
#pragma once

#include "base/buffer.h"
#include "elf/elf.h"

/* Leaves `inner` closed if `file` has no usable .gnu_debugdata. `bytes` must outlive `inner`. */
void hwt_debug_data_open(const struct hwt_elf *file, struct hwt_buffer *bytes,
			 struct hwt_elf *inner);
