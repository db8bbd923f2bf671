/*
 * The instructions of A64, A32 and T32 that a trace unit gives an atom (its "P0 instructions"), and
 * those that ask for an exception. They are a handful of fixed bit patterns. A disassembler would
 * be slower, and capstone 4 knows nothing since Armv8.2; the tests compare these tables with it.
 */
#include "decoders/insn.h"

enum kind {
	PLAIN,
	CONDITIONAL,
	JUMP,
	CALL,
	EXCHANGE,
	RETURN,
	INDIRECT_JUMP,
	INDIRECT_CALL,
	EXCEPTION_RETURN,
	SUPERVISOR_CALL,
	MONITOR_CALL, /* or hypervisor call */
	WAYPOINT,
	WAIT,
};

static const struct {
	uint8_t exit, flags;
} kinds[] = {
	[PLAIN] = { HWT_EXIT_NONE, 0 },
	[CONDITIONAL] = { HWT_EXIT_CONDITIONAL, HWT_BRANCH | HWT_BRANCH_CONDITIONAL },
	[JUMP] = { HWT_EXIT_JUMP, HWT_BRANCH },
	[CALL] = { HWT_EXIT_CALL, HWT_BRANCH | HWT_BRANCH_CALL },
	[EXCHANGE] = { HWT_EXIT_EXCHANGE, HWT_BRANCH | HWT_BRANCH_CALL },
	[RETURN] = { HWT_EXIT_RETURN, HWT_BRANCH | HWT_BRANCH_RETURN },
	[INDIRECT_JUMP] = { HWT_EXIT_INDIRECT_JUMP, HWT_BRANCH },
	[INDIRECT_CALL] = { HWT_EXIT_INDIRECT_CALL, HWT_BRANCH | HWT_BRANCH_CALL },
	[EXCEPTION_RETURN] = { HWT_EXIT_FAR,
			       HWT_BRANCH | HWT_BRANCH_RETURN | HWT_BRANCH_INTERRUPT },
	[SUPERVISOR_CALL] = { HWT_EXIT_NONE, HWT_BRANCH | HWT_BRANCH_CALL | HWT_BRANCH_SYSCALL },
	[MONITOR_CALL] = { HWT_EXIT_NONE, HWT_BRANCH | HWT_BRANCH_CALL | HWT_BRANCH_INTERRUPT },
	[WAYPOINT] = { HWT_EXIT_WAYPOINT, 0 },
	[WAIT] = { HWT_EXIT_WAYPOINT, 0 },
};

/* In each table the first that matches applies, and the last matches everything. */
struct pattern {
	uint32_t mask, value;
	enum kind kind;
	/* From the PC to the target. The PC is the address plus 0 in A64, 8 in A32 and 4 in T32. */
	int64_t (*offset)(uint32_t opcode);
};

static void classify(const struct pattern *p, uint32_t opcode, enum hwt_mode mode, int pc_lead,
		     struct hwt_insn *insn)
{
	while ((opcode & p->mask) != p->value)
		p++;
	if (p->kind == WAIT && !hwt_mode_has_waits(mode))
		return;
	insn->exit = kinds[p->kind].exit;
	insn->flags = kinds[p->kind].flags;
	if (p->offset)
		insn->displacement = (int32_t)(p->offset(opcode) + pc_lead - insn->size);
}

/* ---- A64 ---- */

static int64_t imm9(uint32_t opcode)
{
	return 4 * hwt_sign_extend(opcode >> 5, 9);
}

static int64_t imm14(uint32_t opcode)
{
	return 4 * hwt_sign_extend(opcode >> 5, 14);
}

static int64_t imm19(uint32_t opcode)
{
	return 4 * hwt_sign_extend(opcode >> 5, 19);
}

static int64_t imm26(uint32_t opcode)
{
	return 4 * hwt_sign_extend(opcode, 26);
}

static const struct pattern a64[] = {
	// clang-format off
	{ 0xff000000, 0x54000000, CONDITIONAL, imm19 },     /* B.cond, BC.cond */
	{ 0x7e000000, 0x34000000, CONDITIONAL, imm19 },     /* CBZ, CBNZ */
	{ 0x7e000000, 0x36000000, CONDITIONAL, imm14 },     /* TBZ, TBNZ */
	{ 0x7e000000, 0x74000000, CONDITIONAL, imm9 },      /* CB<cc>, CBB<cc>, CBH<cc> */
	{ 0xfc000000, 0x14000000, JUMP, imm26 },            /* B */
	{ 0xfc000000, 0x94000000, CALL, imm26 },            /* BL */
	{ 0xfffff000, 0xd65f0000, RETURN, NULL },           /* RET, RETAA, RETAASPPCR */
	{ 0xffc0001f, 0x5500001f, RETURN, NULL },           /* RETAASPPC */
	{ 0xfefff000, 0xd61f0000, INDIRECT_JUMP, NULL },    /* BR, BRAA */
	{ 0xfefff000, 0xd63f0000, INDIRECT_CALL, NULL },    /* BLR, BLRAA */
	{ 0xfffff000, 0xd69f0000, EXCEPTION_RETURN, NULL }, /* ERET, ERETAA */
	{ 0xfffffbff, 0xd6ff03e0, EXCEPTION_RETURN, NULL }, /* TEXIT */
	{ 0xffe0001f, 0xd4000001, SUPERVISOR_CALL, NULL },  /* SVC */
	{ 0xffe0001e, 0xd4000002, MONITOR_CALL, NULL },     /* HVC, SMC */
	{ 0xfffff0ff, 0xd50330df, WAYPOINT, NULL },         /* ISB */
	{ 0xffffffe0, 0xd5233060, WAYPOINT, NULL },         /* TSTART */
	{ 0xffffffdf, 0xd503205f, WAIT, NULL },             /* WFE, WFI */
	{ 0xffffffc0, 0xd5031000, WAIT, NULL },             /* WFET, WFIT */
	// clang-format on
	{ 0 },
};

static void classify_a64(uint32_t opcode, enum hwt_mode mode, struct hwt_insn *insn)
{
	bool is_branch_or_system = hwt_field(opcode, 26, 3) == 5;

	if (is_branch_or_system)
		classify(a64, opcode, mode, 0, insn);
}

/* ---- A32 ---- */

static int64_t imm24(uint32_t opcode)
{
	return 4 * hwt_sign_extend(opcode, 24);
}

static int64_t imm24_and_half(uint32_t opcode)
{
	return imm24(opcode) + (int64_t)(2 * hwt_field(opcode, 24, 1));
}

/* Those with all ones in place of a condition. */
static const struct pattern a32_unconditional[] = {
	// clang-format off
	{ 0xfe000000, 0xfa000000, EXCHANGE, imm24_and_half }, /* BLX label */
	{ 0xfe500000, 0xf8100000, EXCEPTION_RETURN, NULL },   /* RFE */
	{ 0xfffffff0, 0xf57ff060, WAYPOINT, NULL },           /* ISB */
	// clang-format on
	{ 0 },
};

static const struct pattern a32[] = {
	// clang-format off
	{ 0xff000000, 0xea000000, JUMP, imm24 },            /* B */
	{ 0x0f000000, 0x0a000000, CONDITIONAL, imm24 },     /* B<c> */
	{ 0x0f000000, 0x0b000000, CALL, imm24 },            /* BL */
	{ 0x0f000000, 0x0f000000, SUPERVISOR_CALL, NULL },  /* SVC */
	{ 0x0fd000f0, 0x01400070, MONITOR_CALL, NULL },     /* HVC, SMC */
	{ 0x0ff000ff, 0x0120001e, RETURN, NULL },           /* BX LR */
	{ 0x0ff000f0, 0x01200010, INDIRECT_JUMP, NULL },    /* BX */
	{ 0x0ff000f0, 0x01200020, INDIRECT_JUMP, NULL },    /* BXJ */
	{ 0x0ff000f0, 0x01200030, INDIRECT_CALL, NULL },    /* BLX */
	{ 0x0ff000f0, 0x01600060, EXCEPTION_RETURN, NULL }, /* ERET */
	{ 0x0ffffffe, 0x0320f002, WAIT, NULL },             /* WFE, WFI */
	{ 0x0fff0fff, 0x0e070f95, WAYPOINT, NULL },         /* CP15ISB */
	{ 0x0e508000, 0x08508000, EXCEPTION_RETURN, NULL }, /* LDM {PC}^ */
	{ 0x0fffa000, 0x08bd8000, RETURN, NULL },           /* POP {PC} */
	{ 0x0e108000, 0x08108000, INDIRECT_JUMP, NULL },    /* LDM {PC} */
	{ 0x0ffff000, 0x049df000, RETURN, NULL },           /* LDR PC, [SP], #n */
	{ 0x0e50f000, 0x0410f000, INDIRECT_JUMP, NULL },    /* LDR PC, [Rn, #n] */
	{ 0x0e50f010, 0x0610f000, INDIRECT_JUMP, NULL },    /* LDR PC, [Rn, Rm] */
	{ 0x0e000090, 0x00000090, PLAIN, NULL },            /* multiplies, LDRH, LDREX */
	{ 0x0d800000, 0x01000000, PLAIN, NULL },            /* CMP, TST, MSR, hints */
	{ 0x0fffffff, 0x01a0f00e, RETURN, NULL },           /* MOV PC, LR */
	{ 0x0c10f000, 0x0010f000, EXCEPTION_RETURN, NULL }, /* SUBS PC, MOVS PC and so on */
	{ 0x0c10f000, 0x0000f000, INDIRECT_JUMP, NULL },    /* ADD PC, MOV PC and so on */
	// clang-format on
	{ 0 },
};

static void classify_a32(uint32_t opcode, enum hwt_mode mode, struct hwt_insn *insn)
{
	const uint64_t always = 14, condition = hwt_field(opcode, 28, 4);

	classify(condition > always ? a32_unconditional : a32, opcode, mode, 8, insn);
	insn->can_be_skipped = condition < always && insn->exit != HWT_EXIT_NONE;
	if (insn->can_be_skipped && insn->exit == HWT_EXIT_INDIRECT_JUMP)
		insn->flags |= HWT_BRANCH_CONDITIONAL;
}

/* ---- T32. An opcode has its first halfword on top, whether or not it has a second. ---- */

static int64_t narrow_conditional_offset(uint32_t opcode)
{
	return 2 * hwt_sign_extend(opcode >> 16, 8);
}

static int64_t narrow_offset(uint32_t opcode)
{
	return 2 * hwt_sign_extend(opcode >> 16, 11);
}

static int64_t compare_offset(uint32_t opcode)
{
	return (int64_t)(hwt_field(opcode, 25, 1) << 6 | hwt_field(opcode, 19, 5) << 1);
}

static int64_t wide_conditional_offset(uint32_t opcode)
{
	return hwt_sign_extend(hwt_field(opcode, 26, 1) << 20 | hwt_field(opcode, 11, 1) << 19 |
				       hwt_field(opcode, 13, 1) << 18 |
				       hwt_field(opcode, 16, 6) << 12 |
				       hwt_field(opcode, 0, 11) << 1,
			       21);
}

static int64_t wide_offset(uint32_t opcode)
{
	uint64_t sign = hwt_field(opcode, 26, 1);
	uint64_t i1 = hwt_field(opcode, 13, 1) == sign, i2 = hwt_field(opcode, 11, 1) == sign;

	return hwt_sign_extend(sign << 24 | i1 << 23 | i2 << 22 | hwt_field(opcode, 16, 10) << 12 |
				       hwt_field(opcode, 0, 11) << 1,
			       25);
}

static int64_t loop_start_offset(uint32_t opcode)
{
	return (int64_t)(hwt_field(opcode, 1, 10) << 2 | hwt_field(opcode, 11, 1) << 1);
}

static int64_t loop_end_offset(uint32_t opcode)
{
	return -loop_start_offset(opcode);
}

static const struct pattern t32_narrow[] = {
	// clang-format off
	{ 0xff000000, 0xde000000, PLAIN, NULL },                            /* UDF */
	{ 0xff000000, 0xdf000000, SUPERVISOR_CALL, NULL },                  /* SVC */
	{ 0xf0000000, 0xd0000000, CONDITIONAL, narrow_conditional_offset }, /* B<c> */
	{ 0xf8000000, 0xe0000000, JUMP, narrow_offset },                    /* B */
	{ 0xf5000000, 0xb1000000, CONDITIONAL, compare_offset },            /* CBZ, CBNZ */
	{ 0xff800000, 0x47800000, INDIRECT_CALL, NULL },                    /* BLX, BLXNS */
	{ 0xfff80000, 0x47700000, RETURN, NULL },                           /* BX LR, BXNS LR */
	{ 0xff800000, 0x47000000, INDIRECT_JUMP, NULL },                    /* BX, BXNS */
	{ 0xff000000, 0xbd000000, RETURN, NULL },                           /* POP {PC} */
	{ 0xffff0000, 0x46f70000, RETURN, NULL },                           /* MOV PC, LR */
	{ 0xfd870000, 0x44870000, INDIRECT_JUMP, NULL },                    /* MOV PC, ADD PC */
	{ 0xffef0000, 0xbf200000, WAIT, NULL },                             /* WFE, WFI */
	// clang-format on
	{ 0 },
};

/*
 * What one profile has here is undefined or unpredictable in the others, so one table serves all.
 * Armv8.1-M's BF instructions only announce a branch that follows, and are not P0 instructions.
 */
static const struct pattern t32_wide[] = {
	// clang-format off
	{ 0xfffffff0, 0xf3bf8f60, WAYPOINT, NULL },                       /* ISB */
	{ 0xffff0fff, 0xee070f95, WAYPOINT, NULL },                       /* CP15ISB */
	{ 0xfffffffe, 0xf3af8002, WAIT, NULL },                           /* WFE.W, WFI.W */
	{ 0xfff0d000, 0xf3c08000, INDIRECT_JUMP, NULL },                  /* BXJ */
	{ 0xfff0d000, 0xf3d08000, EXCEPTION_RETURN, NULL },               /* SUBS PC, ERET */
	{ 0xffe0f000, 0xf7e08000, MONITOR_CALL, NULL },                   /* HVC, SMC */
	{ 0xfb80d000, 0xf3808000, PLAIN, NULL },                          /* MSR, hints */
	{ 0xf800d000, 0xf0008000, CONDITIONAL, wide_conditional_offset }, /* B<c>.W */
	{ 0xf800d000, 0xf0009000, JUMP, wide_offset },                    /* B.W */
	{ 0xf800d000, 0xf000d000, CALL, wide_offset },                    /* BL */
	{ 0xf800d001, 0xf000c000, EXCHANGE, wide_offset },                /* BLX label */
	{ 0xfffff001, 0xf02fc001, JUMP, loop_end_offset },                /* LE, with no count */
	{ 0xffeff001, 0xf00fc001, CONDITIONAL, loop_end_offset },         /* LE LR, LETP */
	{ 0xff80f001, 0xf000c001, CONDITIONAL, loop_start_offset },       /* WLS, WLSTP */
	{ 0xffff0ff0, 0xfb5e0f10, RETURN, NULL },                         /* BXAUT Ra, LR */
	{ 0xfff00ff0, 0xfb500f10, INDIRECT_JUMP, NULL },                  /* BXAUT */
	{ 0xfff0ffe0, 0xe8d0f000, INDIRECT_JUMP, NULL },                  /* TBB, TBH */
	{ 0xffffff00, 0xf85dfb00, RETURN, NULL },                         /* LDR PC, [SP], #n */
	{ 0xff70f000, 0xf850f000, INDIRECT_JUMP, NULL },                  /* LDR PC */
	{ 0xffd00000, 0xe8100000, EXCEPTION_RETURN, NULL },               /* RFEDB */
	{ 0xffd00000, 0xe9900000, EXCEPTION_RETURN, NULL },               /* RFEIA */
	{ 0xffff0000, 0xe89f0000, PLAIN, NULL },                          /* CLRM */
	{ 0xffff8000, 0xe8bd8000, RETURN, NULL },                         /* POP.W {PC} */
	{ 0xfe508000, 0xe8108000, INDIRECT_JUMP, NULL },                  /* LDM {PC} */
	// clang-format on
	{ 0 },
};

/* A block can start inside an IT block, as after an interrupt, so the IT itself is no guide. */
static void classify_t32(uint32_t opcode, enum hwt_mode mode, struct hwt_insn *insn)
{
	classify(insn->size == 4 ? t32_wide : t32_narrow, opcode, mode, 4, insn);
	insn->can_be_skipped = insn->exit != HWT_EXIT_NONE;
}

uint32_t hwt_arm_opcode(struct hwt_cursor *code, enum hwt_mode mode, size_t size)
{
	if (!hwt_mode_is_t32(mode))
		return hwt_cursor_u32(code);

	uint32_t first = hwt_cursor_u16(code);
	return first << 16 | (size == 4 ? hwt_cursor_u16(code) : 0);
}

bool hwt_arm_next(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn)
{
	const uint16_t first_wide_t32 = 0xe800;
	struct hwt_cursor ahead = *code;
	bool is_narrow = hwt_mode_is_t32(mode) && hwt_cursor_u16(&ahead) < first_wide_t32;

	*insn = (struct hwt_insn){ .size = is_narrow ? 2 : 4, .exit = HWT_EXIT_NONE };
	if (hwt_cursor_left(code) < insn->size)
		return false;

	uint32_t opcode = hwt_arm_opcode(code, mode, insn->size);
	if (hwt_mode_is_a64(mode))
		classify_a64(opcode, mode, insn);
	else if (hwt_mode_is_a32(mode))
		classify_a32(opcode, mode, insn);
	else
		classify_t32(opcode, mode, insn);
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
