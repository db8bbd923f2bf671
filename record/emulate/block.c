#include "record/emulate/block.h"

#define PAGE_SIZE 4096
#define LONGEST_X86_INSN 15

static uint64_t left_in_page(uint64_t address)
{
	return -address % PAGE_SIZE;
}

static bool classify(struct hwt_cursor code, enum hwt_mode mode, struct hwt_insn *insn)
{
	uint8_t size = (uint8_t)hwt_cursor_left(&code);

	if (hwt_insn_next(&code, mode, insn))
		return true;
	*insn = (struct hwt_insn){ .size = size, .exit = HWT_EXIT_NONE };
	return false;
}

void hwt_emu_describe_block(struct hwt_emu_block *block, uint64_t start,
			    const struct hwt_cursor *insns, size_t count, enum hwt_mode mode)
{
	bool can_fault = false, is_cut_off = count == HWT_EMU_MOST_INSNS;

	*block = (struct hwt_emu_block){ .start = start, .last.exit = HWT_EXIT_NONE };
	for (size_t i = 0; i < count; i++) {
		struct hwt_insn insn;

		/* An instruction that crosses into the next page is listed in part, and not run. */
		if (!classify(insns[i], mode, &insn) && i &&
		    left_in_page(start + block->size) < LONGEST_X86_INSN) {
			is_cut_off = true;
			break;
		}
		if (can_fault)
			block->fault_points[block->fault_point_count++] =
				block->size - block->last.size;
		if (i == count / 2)
			block->middle = block->size;
		can_fault = hwt_insn_can_fault(insns[i], mode);
		block->size += insn.size;
		block->insns++;
		block->last = insn;
	}

	/* Short of a page's end, QEMU ends a block at a branch, an illegal instruction or a REP. */
	is_cut_off |= !left_in_page(hwt_emu_block_end(block)) ||
		      start / PAGE_SIZE != hwt_emu_block_end(block) / PAGE_SIZE;
	block->last_can_fault = can_fault;
	block->last_stops_on_fault = can_fault || !is_cut_off;
	block->last_stops_on_signal = can_fault && !is_cut_off;
}
