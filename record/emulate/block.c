#include "record/emulate/block.h"

#include "base/map.h"

#define CACHE_BITS 12
#define LONGEST_KEY 4
#define PAGE_SIZE 4096
#define LONGEST_X86_INSN 15

static uint64_t left_in_page(uint64_t address)
{
	return -address % PAGE_SIZE;
}

struct decoded {
	struct hwt_insn insn;
	bool is_valid, can_fault;
};

struct cache_entry {
	uint64_t key;
	struct decoded decoded;
};

static struct decoded decode(struct hwt_cursor code, enum hwt_mode mode)
{
	struct decoded result = { .can_fault = hwt_insn_can_fault(code, mode) };
	uint8_t size = (uint8_t)hwt_cursor_left(&code);

	result.is_valid = hwt_insn_next(&code, mode, &result.insn);
	if (!result.is_valid)
		result.insn = (struct hwt_insn){ .size = size, .exit = HWT_EXIT_NONE };
	return result;
}

/* The instruction's size, and its first `count` bytes. */
static uint64_t key_of(struct hwt_cursor code, size_t count)
{
	uint64_t sizes = hwt_cursor_left(&code) << 8 | count;

	return sizes << 8 * LONGEST_KEY | hwt_cursor_uint(&code, count);
}

static struct cache_entry *slot_of(uint64_t key)
{
	static struct cache_entry cache[HWT_BIT(CACHE_BITS)];

	return &cache[hwt_hash_pair(key, 0) >> (64 - CACHE_BITS)];
}

/*
 * Zydis would add a tenth to QEMU's time on a large program. So instructions are cached by the
 * bytes before their displacement and immediate, which matter only to a direct branch's target.
 */
static struct decoded decode_x86(struct hwt_cursor code)
{
	size_t longest = hwt_min(hwt_cursor_left(&code), LONGEST_KEY), key_size;
	struct hwt_cursor ahead = code;

	for (size_t count = 1; count <= longest; count++) {
		uint64_t key = key_of(code, count);
		struct cache_entry entry = *slot_of(key);

		if (entry.key != key)
			continue;
		if (hwt_exit_is_direct(entry.decoded.insn.exit))
			hwt_x86_next(&ahead, HWT_MODE_X86_64, &entry.decoded.insn);
		return entry.decoded;
	}

	struct decoded result = decode(code, HWT_MODE_X86_64);
	if (hwt_x86_next_with_key(&ahead, HWT_MODE_X86_64, &(struct hwt_insn){ 0 }, &key_size) &&
	    key_size <= longest) {
		uint64_t key = key_of(code, key_size);

		*slot_of(key) = (struct cache_entry){ key, result };
	}
	return result;
}

void hwt_emu_describe_block(struct hwt_emu_block *block, uint64_t start,
			    const struct hwt_cursor *insns, size_t count, enum hwt_mode mode)
{
	bool can_fault = false, is_cut_off = count == HWT_EMU_MOST_INSNS;

	*block = (struct hwt_emu_block){ .start = start, .last.exit = HWT_EXIT_NONE };
	for (size_t i = 0; i < count; i++) {
		struct decoded next =
			mode == HWT_MODE_X86_64 ? decode_x86(insns[i]) : decode(insns[i], mode);

		/* An instruction that crosses into the next page is listed in part, and not run. */
		if (!next.is_valid && i && left_in_page(start + block->size) < LONGEST_X86_INSN) {
			is_cut_off = true;
			break;
		}
		if (can_fault)
			block->fault_points[block->fault_point_count++] =
				block->size - block->last.size;
		if (i == count / 2)
			block->middle = block->size;
		can_fault = next.can_fault;
		block->size += next.insn.size;
		block->insns++;
		block->last = next.insn;
	}

	/* Short of a page's end, QEMU ends a block at a branch, an illegal instruction or a REP. */
	is_cut_off |= !left_in_page(hwt_emu_block_end(block)) ||
		      start / PAGE_SIZE != hwt_emu_block_end(block) / PAGE_SIZE;
	block->last_can_fault = can_fault;
	block->last_stops_on_fault = can_fault || !is_cut_off;
	block->last_stops_on_signal = can_fault && !is_cut_off;
}
