#include "decoders/intel-pt/mov_cr3.h"

/* Linux has no CR3 filter. Where it leaves out a privilege level, that is what stops the trace. */
bool hwt_pt_may_filter_by_cr3(const struct hwt_metadata *metadata)
{
	return !metadata->user_only &&
	       !(metadata->trace_event && metadata->trace_event->attr.exclude_user);
}

static bool is_prefix(uint8_t byte, enum hwt_mode mode)
{
	static const uint8_t legacy[] = {
		0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3
	};
	bool is_rex = mode == HWT_MODE_X86_64 && (byte & 0xf0) == 0x40;

	return is_rex || memchr(legacy, byte, sizeof(legacy));
}

/* It is opcode 22 of the map that 0F or a REX2 prefix chooses, with 3 in ModRM's middle field. */
bool hwt_pt_is_mov_to_cr3(struct hwt_cursor code, enum hwt_mode mode)
{
	const uint8_t escape = 0x0f, rex2 = 0xd5, rex2_escape = 0x80;
	uint8_t first = hwt_cursor_u8(&code);

	while (is_prefix(first, mode))
		first = hwt_cursor_u8(&code);
	if (first == rex2 && mode == HWT_MODE_X86_64 && (hwt_cursor_u8(&code) & rex2_escape))
		first = escape;
	return first == escape && hwt_cursor_u8(&code) == 0x22 &&
	       hwt_field(hwt_cursor_u8(&code), 3, 3) == 3;
}

bool hwt_pt_find_mov_to_cr3(struct hwt_graph *graph, struct hwt_block_ref ref,
			    struct hwt_pt_step *step, uint64_t *address, unsigned *size)
{
	struct hwt_cursor code = hwt_graph_code(graph, hwt_block_start(ref));
	struct hwt_insn insn;

	/* Nearly every block is ruled out without being disassembled again. */
	code = hwt_cursor_split(&code, ref.block->size);
	if (!memchr(code.at, 0x22, hwt_cursor_left(&code)))
		return false;
	for (uint64_t ip = hwt_block_start(ref);; ip += insn.size) {
		bool is_mov = hwt_pt_is_mov_to_cr3(code, graph->mode);

		if (!hwt_insn_next(&code, graph->mode, &insn))
			return false;
		if (is_mov && (step->has_to ? step->to == ip + insn.size : !step->pips)) {
			*address = ip;
			*size = insn.size;
			return true;
		}
		step->pips -= is_mov && step->pips;
	}
}
