/*
 * A cache of decoded x86 instructions, keyed by their first bytes. An instruction's size and kind
 * do not depend on its displacement and immediate, and a large program has only a few thousand
 * distinct keys. So code that runs for the first time seldom needs a call to Zydis, which saves
 * an eighth of the time on a short run of GCC.
 */
#pragma once

#include "decoders/insn.h"

#define HWT_INSN_CACHE_BITS 14

/* For 64-bit mode. A zeroed one is empty. */
struct hwt_insn_cache {
	struct hwt_insn_cache_entry {
		uint32_t first_bytes; /* three bytes, or four if three were not enough */
		uint8_t size, exit, flags;
		uint8_t offset_size; /* of a direct branch's offset, which ends the instruction */
	} by_three[1 << HWT_INSN_CACHE_BITS], by_four[1 << HWT_INSN_CACHE_BITS];
};

/* As hwt_insn_next(). */
bool hwt_insn_cache_next(struct hwt_insn_cache *insn_cache, struct hwt_cursor *code,
			 struct hwt_insn *insn);
