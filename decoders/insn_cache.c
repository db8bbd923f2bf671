#include "decoders/insn_cache.h"

#include "decoders/insn_x86_common.h"
#include "decoders/insn_x86_encoding.h"

static struct hwt_insn_cache_entry *slot_of(struct hwt_insn_cache_entry *table,
					    uint32_t first_bytes)
{
	return &table[first_bytes * UINT32_C(0x9e3779b1) >> (32 - HWT_INSN_CACHE_BITS)];
}

static bool learn(struct hwt_insn_cache *insn_cache, uint32_t four, struct hwt_cursor *code,
		  struct hwt_insn *insn)
{
	size_t key_size;

	if (!hwt_x86_next_with_key(code, HWT_MODE_X86_64, insn, &key_size))
		return false;

	uint32_t first_bytes = key_size <= 3 ? four & 0xffffff : four;
	uint8_t offset_size = hwt_exit_is_direct(insn->exit) ? (uint8_t)(insn->size - key_size) : 0;

	if (key_size <= 4)
		*slot_of(key_size <= 3 ? insn_cache->by_three : insn_cache->by_four, first_bytes) =
			(struct hwt_insn_cache_entry){ first_bytes, insn->size, insn->exit,
						       insn->flags, offset_size };
	return true;
}

bool hwt_insn_cache_next(struct hwt_insn_cache *insn_cache, struct hwt_cursor *code,
			 struct hwt_insn *insn)
{
	if (hwt_x86_next_common(code, insn))
		return true;
	if (hwt_cursor_left(code) < HWT_X86_LONGEST_INSN)
		return hwt_insn_next(code, HWT_MODE_X86_64, insn);

	struct hwt_cursor ahead = *code;
	uint32_t four = hwt_cursor_u32(&ahead), three = four & 0xffffff;
	const struct hwt_insn_cache_entry *entry = slot_of(insn_cache->by_three, three);

	if (entry->first_bytes != three || !entry->size) {
		entry = slot_of(insn_cache->by_four, four);
		if (entry->first_bytes != four || !entry->size)
			return learn(insn_cache, four, code, insn);
	}
	*insn = (struct hwt_insn){ .size = entry->size,
				   .exit = entry->exit,
				   .flags = entry->flags };
	hwt_cursor_skip(code, entry->size - entry->offset_size);
	if (entry->offset_size)
		insn->displacement = (int32_t)hwt_sign_extend(
			hwt_cursor_uint(code, entry->offset_size), 8u * entry->offset_size);
	return true;
}
