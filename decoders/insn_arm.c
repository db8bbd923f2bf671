/*
 * A64 branches are a handful of fixed bit patterns. A disassembler would be slower, and capstone 4
 * does not know the pointer-authenticating ones; the tests compare this table with it.
 */
#include "decoders/insn.h"

#define CALL (HWT_BRANCH | HWT_BRANCH_CALL)
#define RETURN (HWT_BRANCH | HWT_BRANCH_RETURN)
#define CONDITIONAL (HWT_BRANCH | HWT_BRANCH_CONDITIONAL)

static const struct pattern {
	uint32_t mask, value;
	uint8_t exit, flags;
	uint8_t offset_at, offset_width;
	bool is_wait;
} patterns[] = {
	// clang-format off
	{ 0xff000000, 0x54000000, HWT_EXIT_CONDITIONAL, CONDITIONAL, 5, 19, false }, /* B.cond */
	{ 0x7e000000, 0x34000000, HWT_EXIT_CONDITIONAL, CONDITIONAL, 5, 19, false }, /* CBZ, CBNZ */
	{ 0x7e000000, 0x36000000, HWT_EXIT_CONDITIONAL, CONDITIONAL, 5, 14, false }, /* TBZ, TBNZ */
	{ 0x7e000000, 0x74000000, HWT_EXIT_CONDITIONAL, CONDITIONAL, 5, 9, false },  /* CB<cc> */
	{ 0xfc000000, 0x14000000, HWT_EXIT_JUMP, HWT_BRANCH, 0, 26, false },         /* B */
	{ 0xfc000000, 0x94000000, HWT_EXIT_CALL, CALL, 0, 26, false },               /* BL */
	{ 0xfffff000, 0xd65f0000, HWT_EXIT_RETURN, RETURN, 0, 0, false },            /* RET, RETAA */
	{ 0xffc0001f, 0x5500001f, HWT_EXIT_RETURN, RETURN, 0, 0, false },            /* RETAASPPC */
	{ 0xfefff000, 0xd61f0000, HWT_EXIT_INDIRECT_JUMP, HWT_BRANCH, 0, 0, false }, /* BR, BRAA */
	{ 0xfefff000, 0xd63f0000, HWT_EXIT_INDIRECT_CALL, CALL, 0, 0, false },       /* BLR, BLRAA */
	{ 0xfffff000, 0xd69f0000, HWT_EXIT_FAR, RETURN | HWT_BRANCH_INTERRUPT, 0, 0, false }, /* ERET */
	{ 0xffe0001f, 0xd4000001, HWT_EXIT_NONE, CALL | HWT_BRANCH_SYSCALL, 0, 0, false },    /* SVC */
	{ 0xffe0001e, 0xd4000002, HWT_EXIT_NONE, CALL | HWT_BRANCH_INTERRUPT, 0, 0, false },  /* HVC, SMC */
	{ 0xfffff0ff, 0xd50330df, HWT_EXIT_WAYPOINT, 0, 0, 0, false }, /* ISB */
	{ 0xffffffe0, 0xd5233060, HWT_EXIT_WAYPOINT, 0, 0, 0, false }, /* TSTART */
	{ 0xffffffdf, 0xd503205f, HWT_EXIT_WAYPOINT, 0, 0, 0, true },  /* WFE, WFI */
	{ 0xffffffc0, 0xd5031000, HWT_EXIT_WAYPOINT, 0, 0, 0, true },  /* WFET, WFIT */
	// clang-format on
};

static bool is_branch_or_system(uint32_t opcode)
{
	return hwt_field(opcode, 26, 3) == 5;
}

static void classify_a64(uint32_t opcode, enum hwt_mode mode, struct hwt_insn *insn)
{
	if (!is_branch_or_system(opcode))
		return;
	for (const struct pattern *p = patterns; p < patterns + HWT_COUNT(patterns); p++) {
		if ((opcode & p->mask) != p->value || (p->is_wait && mode != HWT_MODE_A64_WFX))
			continue;
		insn->exit = p->exit;
		insn->flags = p->flags;
		if (p->offset_width)
			insn->displacement = (int32_t)(4 * hwt_sign_extend(opcode >> p->offset_at,
									   p->offset_width) -
						       4);
		return;
	}
}

bool hwt_arm_next(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn)
{
	const uint16_t first_wide_thumb = 0xe800;
	struct hwt_cursor ahead = *code;
	bool narrow = mode == HWT_MODE_T32 && hwt_cursor_u16(&ahead) < first_wide_thumb;

	*insn = (struct hwt_insn){ .size = narrow ? 2 : 4, .exit = HWT_EXIT_NONE };
	if (hwt_cursor_left(code) < insn->size)
		return false;
	if (mode == HWT_MODE_A64 || mode == HWT_MODE_A64_WFX)
		classify_a64(hwt_cursor_u32(code), mode, insn);
	else
		hwt_cursor_skip(code, insn->size);
	return true;
}

bool hwt_arm_can_fault(struct hwt_cursor code)
{
	uint32_t opcode = hwt_cursor_u32(&code);
	bool load_or_store = (opcode & 0x0a000000) == 0x08000000;
	bool scalable_load_or_store = (opcode & 0x9a000000) == 0x80000000; /* SVE, SME */
	bool cache_operation = (opcode & 0xfff80000) == 0xd5080000;

	return load_or_store || scalable_load_or_store || cache_operation;
}
