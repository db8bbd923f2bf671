/*
 * A small ELF file that GDB is given as the last library. It holds only an unwind table, which
 * covers every address. So where a program has no table, as in generated code, GDB uses rules that
 * we know, and does not guess them from the instructions.
 */
#pragma once

#include "replay/arch.h"

/* The stack that replay lays out lies below this. No program has memory there. */
static inline uint64_t hwt_stack_base(const struct hwt_arch *arch)
{
	return arch->word_size == 8 ? UINT64_C(0xdead000000000) : 0xdead0000;
}

/* The file's only code: where a handler returns to, if the trace does not show that. */
#define HWT_TRAMPOLINE_SIZE 256

static inline uint64_t hwt_trampoline_start(const struct hwt_arch *arch)
{
	return hwt_stack_base(arch) + HWT_KIB(4);
}

static inline uint64_t hwt_trampoline(const struct hwt_arch *arch)
{
	return hwt_trampoline_start(arch) + HWT_TRAMPOLINE_SIZE / 2;
}

/* The trampoline gets hwt_signal_frame_rules() with no offset, and all else the plain rules. */
enum hwt_status hwt_fallback_write(const struct hwt_arch *arch, struct hwt_buffer *out,
				   struct hwt_error *err);
