/*
 * x86 instructions that are newer than the installed Zydis. Extensions keep to a few regular
 * encodings, so an instruction's size and kind follow from its bytes, without knowing what it does.
 * The rules are those of Intel's APX specification and its reference of instruction set extensions.
 */
#pragma once

#include "decoders/insn.h"

#define HWT_X86_LONGEST_INSN 15

/*
 * Decodes the instruction at the cursor. False if it has none of those encodings, or is cut short.
 */
bool hwt_x86_decode_new(struct hwt_cursor code, enum hwt_mode mode, struct hwt_insn *insn);

/*
 * REX2 only gives an old instruction more registers. If `bytes` start with such an instruction,
 * this turns it into one of the same size and kind that has a REX prefix instead. For 64-bit mode.
 */
bool hwt_x86_replace_rex2(uint8_t *bytes, size_t size);
