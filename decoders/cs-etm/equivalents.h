/*
 * OpenCSD miscounts, with no error, where it does not know that an instruction is a branch, or
 * takes a new one for a branch. So it is shown an older instruction that has the same effect on the
 * flow.
 */
#pragma once

#include "decoders/insn.h"

/* `code` starts at an instruction. Returns how many of its `size` bytes OpenCSD may now use. */
uint32_t hwt_use_older_equivalents(enum hwt_mode mode, uint8_t *code, uint32_t size);
