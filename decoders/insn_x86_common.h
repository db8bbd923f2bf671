/*
 * Decodes the x86-64 instructions that compilers use most, from a table that is small enough to
 * stay in the processor's cache. Zydis, which decodes the rest, is many times slower.
 */
#pragma once

#include "decoders/insn.h"

/* As hwt_insn_next(), but also false for an instruction that is not in the table. */
bool hwt_x86_next_common(struct hwt_cursor *code, struct hwt_insn *insn);
