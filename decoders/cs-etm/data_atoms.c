#include "decoders/cs-etm/data_atoms.h"

#define LOAD HWT_TRCCONFIGR_LOAD_ATOMS
#define STORE HWT_TRCCONFIGR_STORE_ATOMS
#define BY_BIT(n) (0x100 | (n)) /* a load if that bit is set, and else a store */

/* The first that matches applies. A T32 opcode has its first halfword on top. */
struct pattern {
	uint32_t mask, value;
	unsigned access;
};

// clang-format off
/* Floating-point, MVE and coprocessor transfers are alike in both sets. */
#define TRANSFER_PATTERNS(mask, value) \
	{ (mask) | 0x0fa00000, (value) | 0x0c000000, 0 },          /* MCRR, VMOV */ \
	{ (mask) | 0x0e000f00, (value) | 0x0c000800, 0 },          /* VCMLA, VCADD */ \
	{ (mask) | 0x0e000e00, (value) | 0x0c000c00, 0 },          /* VSDOT, VMMLA */ \
	{ (mask) | 0x0e000000, (value) | 0x0c000000, BY_BIT(20) }  /* VLDR, VLDM, LDC */

static const struct pattern a32_patterns[] = {
	TRANSFER_PATTERNS(0, 0),
	{ 0xff100000, 0xf4000000, BY_BIT(21) },   /* VLD1 to VLD4 */
	{ 0xfe500000, 0xf8400000, STORE },        /* SRS */
	{ 0xf0000000, 0xf0000000, 0 },            /* PLD and all else with no condition */
	{ 0x0e000010, 0x06000010, 0 },            /* media */
	{ 0x0c000000, 0x04000000, BY_BIT(20) },   /* LDR, LDRB */
	{ 0x0e000000, 0x08000000, BY_BIT(20) },   /* LDM */
	{ 0x0f0000f0, 0x00000090, 0 },            /* multiplies */
	{ 0x0f8000f0, 0x01000090, LOAD | STORE }, /* SWP */
	{ 0x0e1000f0, 0x000000d0, LOAD },         /* LDRD */
	{ 0x0e000090, 0x00000090, BY_BIT(20) },   /* LDRH, LDRSB, LDREX, LDA */
	{ 0, 0, 0 },
};

static const struct pattern t32_patterns[] = {
	{ 0xf8000000, 0x48000000, LOAD },         /* LDR from a literal */
	{ 0xfe000000, 0x56000000, LOAD },         /* LDRSB */
	{ 0xf0000000, 0x50000000, BY_BIT(27) },   /* by register */
	{ 0xe0000000, 0x60000000, BY_BIT(27) },   /* words and bytes */
	{ 0xe0000000, 0x80000000, BY_BIT(27) },   /* halfwords, and by SP */
	{ 0xf6000000, 0xb4000000, BY_BIT(27) },   /* POP */
	{ 0xf0000000, 0xc0000000, BY_BIT(27) },   /* LDM */
	{ 0xffffffff, 0xe97fe97f, 0 },            /* SG */
	{ 0xfff0f000, 0xe840f000, 0 },            /* TT */
	{ 0xffff0000, 0xe89f0000, 0 },            /* CLRM */
	{ 0xffbf0e00, 0xec9f0a00, 0 },            /* VSCCLRM */
	{ 0xfe000000, 0xe8000000, BY_BIT(20) },   /* LDM, LDRD, LDREX, LDA */
	{ 0xff100000, 0xf9000000, BY_BIT(21) },   /* VLD1 to VLD4 */
	{ 0xfe50f000, 0xf810f000, 0 },            /* PLD, PLI */
	{ 0xfe000000, 0xf8000000, BY_BIT(20) },   /* LDR.W, LDRB.W, LDRH.W */
	TRANSFER_PATTERNS(0xe0000000, 0xe0000000),
	{ 0, 0, 0 },
};
// clang-format on

unsigned hwt_etm_data_access(struct hwt_cursor code, bool is_thumb)
{
	const struct pattern *p = is_thumb ? t32_patterns : a32_patterns;
	uint32_t first = hwt_cursor_u16(&code), second = hwt_cursor_u16(&code);
	uint32_t opcode = is_thumb ? first << 16 | second : second << 16 | first;

	while ((opcode & p->mask) != p->value)
		p++;
	if (p->access < BY_BIT(0))
		return p->access;
	return hwt_field(opcode, p->access - BY_BIT(0), 1) ? LOAD : STORE;
}

bool hwt_etm_take_data_atom(struct hwt_etm_state *state, bool taken)
{
	struct hwt_graph *graph = &state->walker->graph;
	struct hwt_cursor code = hwt_graph_code(graph, state->ip), start = code;
	uint64_t insns = 0;

	for (bool has_atom = false; !has_atom; insns++) {
		struct hwt_insn insn;

		has_atom = hwt_etm_data_access(code, state->thumb) & state->cpu->config;
		if (state->context.is_64_bit || !hwt_insn_next(&code, graph->mode, &insn) ||
		    insn.exit != HWT_EXIT_NONE)
			return false;
	}

	hwt_etm_update_time(state, state->at);

	/* The atom is E even if the instruction fails its condition. */
	if (!taken) {
		hwt_etm_gap(state, HWT_GAP_DISAGREEMENT, 0);
		return true;
	}
	hwt_walker_run(state->walker, state->ip, (uint64_t)(code.at - start.at), insns, false);
	state->ip += (uint64_t)(code.at - start.at);
	return true;
}
