#include "tests/support/arm_program.h"

#define THUMBS (T32 | T32_M)
#define IT_NE 0xbf18

/* How an instruction holds the distance to its target. */
enum label {
	NO_LABEL,
	A64_IMM9,
	A64_IMM14,
	A64_IMM19,
	A64_IMM26,
	A32_IMM24,
	A32_BLX,
	T32_IMM8,
	T32_IMM11,
	T32_CBZ,
	T32_IMM20,
	T32_IMM24,
	T32_BLX,
	T32_WLS,
	T32_LE,
};

enum condition {
	NEVER,
	ALWAYS,
	MAYBE, /* by its condition field in A32, or an IT in T32 */
};

/* A T32 opcode of 32 bits has its first halfword on top. */
static const struct arm_ending {
	unsigned sets;
	enum arm_kind kind;
	uint32_t opcode;
	enum condition is_conditional;
	enum label label;
} endings[] = {
	{ A64, TO_LABEL, 0x54000001, ALWAYS, A64_IMM19 },	 /* b.ne */
	{ A64, TO_LABEL, 0x54000010, ALWAYS, A64_IMM19 },	 /* bc.eq */
	{ A64, TO_LABEL, 0xb4000000, ALWAYS, A64_IMM19 },	 /* cbz */
	{ A64, TO_LABEL, 0x37000000, ALWAYS, A64_IMM14 },	 /* tbnz */
	{ A64, TO_LABEL, 0xf4020001, ALWAYS, A64_IMM9 },	 /* cbgt */
	{ A64, TO_LABEL, 0x14000000, NEVER, A64_IMM26 },	 /* b */
	{ A64, CALL_LABEL, 0x94000000, NEVER, A64_IMM26 },	 /* bl */
	{ A64, TO_REGISTER, 0xd71f0822, NEVER, NO_LABEL },	 /* braa */
	{ A64, CALL_REGISTER, 0xd63f0000, NEVER, NO_LABEL },	 /* blr */
	{ A64, GO_BACK, 0xd65f03c0, NEVER, NO_LABEL },		 /* ret */
	{ A64, GO_BACK, 0x5500005f, NEVER, NO_LABEL },		 /* retaasppc */
	{ A64, LEAVE_HANDLER, 0xd69f03e0, NEVER, NO_LABEL },	 /* eret */
	{ A64, LEAVE_HANDLER, 0xd6ff03e0, NEVER, NO_LABEL },	 /* texit */
	{ A64, CALL_SUPERVISOR, 0xd4000001, NEVER, NO_LABEL },	 /* svc */
	{ A64, BARRIER, 0xd5033fdf, NEVER, NO_LABEL },		 /* isb */
	{ A64, WAIT, 0xd5031021, NEVER, NO_LABEL },		 /* wfit */
	{ A64, START_TRANSACTION, 0xd5233060, NEVER, NO_LABEL }, /* tstart */

	{ A32, TO_LABEL, 0x0a000000, ALWAYS, A32_IMM24 },      /* beq */
	{ A32, TO_LABEL, 0xea000000, MAYBE, A32_IMM24 },       /* b */
	{ A32, CALL_LABEL, 0xeb000000, MAYBE, A32_IMM24 },     /* bl */
	{ A32, CALL_OTHER_SET, 0xfa000000, NEVER, A32_BLX },   /* blx */
	{ A32, TO_REGISTER, 0xe08ff100, MAYBE, NO_LABEL },     /* add pc, pc, r0, lsl #2 */
	{ A32, CALL_REGISTER, 0xe12fff33, MAYBE, NO_LABEL },   /* blx r3 */
	{ A32, GO_BACK, 0xe12fff1e, MAYBE, NO_LABEL },	       /* bx lr */
	{ A32, GO_BACK, 0xe8bd8010, MAYBE, NO_LABEL },	       /* pop {r4, pc} */
	{ A32, LEAVE_HANDLER, 0xe25ef004, MAYBE, NO_LABEL },   /* subs pc, lr, #4 */
	{ A32, LEAVE_HANDLER, 0xe160006e, MAYBE, NO_LABEL },   /* eret */
	{ A32, CALL_SUPERVISOR, 0xef000000, NEVER, NO_LABEL }, /* svc */
	{ A32, BARRIER, 0xf57ff06f, NEVER, NO_LABEL },	       /* isb */
	{ A32, WAIT, 0xe320f003, MAYBE, NO_LABEL },	       /* wfi */

	{ THUMBS, TO_LABEL, 0xd100, ALWAYS, T32_IMM8 },	      /* bne */
	{ THUMBS, TO_LABEL, 0xb100, ALWAYS, T32_CBZ },	      /* cbz */
	{ THUMBS, TO_LABEL, 0xf0008000, ALWAYS, T32_IMM20 },  /* beq.w */
	{ THUMBS, TO_LABEL, 0xe000, MAYBE, T32_IMM11 },	      /* b */
	{ THUMBS, TO_LABEL, 0xf0009000, MAYBE, T32_IMM24 },   /* b.w */
	{ THUMBS, CALL_LABEL, 0xf000d000, MAYBE, T32_IMM24 }, /* bl */
	{ THUMBS, TO_REGISTER, 0xe8dff000, MAYBE, NO_LABEL }, /* tbb [pc, r0] */
	{ THUMBS, CALL_REGISTER, 0x4798, MAYBE, NO_LABEL },   /* blx r3 */
	{ THUMBS, GO_BACK, 0x4770, MAYBE, NO_LABEL },	      /* bx lr */
	{ THUMBS, GO_BACK, 0xe8bd8110, MAYBE, NO_LABEL },     /* pop.w {r4, r8, pc} */
	{ THUMBS, CALL_SUPERVISOR, 0xdf00, NEVER, NO_LABEL }, /* svc */
	{ THUMBS, BARRIER, 0xf3bf8f6f, MAYBE, NO_LABEL },     /* isb */
	{ THUMBS, WAIT, 0xbf30, MAYBE, NO_LABEL },	      /* wfi */
	{ T32, CALL_OTHER_SET, 0xf000c000, MAYBE, T32_BLX },  /* blx */
	{ T32, LEAVE_HANDLER, 0xf3de8f00, MAYBE, NO_LABEL },  /* eret */
	{ T32_M, TO_LABEL, 0xf040c001, ALWAYS, T32_WLS },     /* wls */
	{ T32_M, TO_LABEL, 0xf00fc001, ALWAYS, T32_LE },      /* le lr */
	{ T32_M, GO_BACK, 0xfb5ecf1d, MAYBE, NO_LABEL },      /* bxaut r12, lr, sp */
	{ T32_M, LEAVE_HANDLER, 0xbd10, MAYBE, NO_LABEL },    /* pop {r4, pc} */
};

static size_t size_of(enum arm_set set, uint32_t opcode)
{
	return (set & THUMBS) && opcode <= UINT16_MAX ? 2 : 4;
}

static void put(struct world *w, enum arm_set set, uint32_t opcode)
{
	if ((set & THUMBS) && opcode > UINT16_MAX)
		hwt_buffer_uint(&w->code, opcode >> 16, 2);
	hwt_buffer_uint(&w->code, opcode, set & THUMBS ? 2 : 4);
}

static uint32_t bits(int64_t value, unsigned from, unsigned count, unsigned to)
{
	return (uint32_t)hwt_field((uint64_t)value, from, count) << to;
}

static uint32_t t32_imm24(int64_t d)
{
	int64_t flipped = d < 0 ? d : ~d;

	return bits(d, 24, 1, 26) | bits(flipped, 23, 1, 13) | bits(flipped, 22, 1, 11) |
	       bits(d, 12, 10, 16) | bits(d, 1, 11, 0);
}

/* The label's bits. False if the target is out of reach, which only short labels need to check. */
static bool encode(enum label label, uint64_t from, uint64_t to, uint32_t *out)
{
	int64_t d = (int64_t)(to - from), a32 = d - 8, t32 = d - 4;
	const uint32_t fields[] = {
		[A64_IMM9] = bits(d, 2, 9, 5),
		[A64_IMM14] = bits(d, 2, 14, 5),
		[A64_IMM19] = bits(d, 2, 19, 5),
		[A64_IMM26] = bits(d, 2, 26, 0),
		[A32_IMM24] = bits(a32, 2, 24, 0),
		[A32_BLX] = bits(a32, 2, 24, 0) | bits(a32, 1, 1, 24),
		[T32_IMM8] = bits(t32, 1, 8, 0),
		[T32_IMM11] = bits(t32, 1, 11, 0),
		[T32_CBZ] = bits(t32, 6, 1, 9) | bits(t32, 1, 5, 3),
		[T32_IMM20] = bits(t32, 20, 1, 26) | bits(t32, 19, 1, 11) | bits(t32, 18, 1, 13) |
			      bits(t32, 12, 6, 16) | bits(t32, 1, 11, 0),
		[T32_IMM24] = t32_imm24(t32),
		[T32_BLX] = t32_imm24(t32 + (int64_t)(from & 2)),
		[T32_WLS] = bits(t32, 2, 10, 1) | bits(t32, 1, 1, 11),
		[T32_LE] = bits(-t32, 2, 10, 1) | bits(-t32, 1, 1, 11),
	};

	*out = fields[label];
	return label == T32_IMM8  ? t32 >= -256 && t32 < 256
	       : label == T32_CBZ ? t32 >= 0 && t32 < 128
	       : label == T32_WLS ? t32 >= 0
	       : label == T32_LE  ? t32 <= 0
				  : label != A64_IMM9 || (d >= -1024 && d < 1024);
}

size_t arm_program_pick(const struct arm_program *program, struct world *w, unsigned sets)
{
	for (;;) {
		size_t index = pick(w, program->count);

		if (program->blocks[index].set & sets)
			return index;
	}
}

/*
 * A walk can end only after a direct branch, so there must be one. The last block of a set must not
 * go on, and a CBZ must have a block to skip.
 */
static bool suits(const struct arm_program *program, const struct arm_ending *ending,
		  enum arm_set set, size_t blocks_left)
{
	if (!(ending->sets & set) || (!blocks_left && ending->kind != GO_BACK))
		return false;
	if (!program->count && ending->kind != TO_LABEL)
		return false;
	if (ending->label == T32_CBZ)
		return blocks_left > 1;
	return ending->kind == CALL_OTHER_SET ? (program->sets & (A32 | T32)) == (A32 | T32)
	       : ending->kind == WAIT
		       ? program->traces_waits
		       : ending->kind != START_TRANSACTION || program->has_transactions;
}

/* Among these are some that look like branches, or are P0 instructions to other units. */
static uint32_t pick_plain(const struct arm_program *program, struct world *w, enum arm_set set)
{
	const uint32_t a64[] = { 0xd503201f, 0xd503233f, 0xd503307f,
				 0xd503207f }; /* nop, paciasp, tcommit, wfi */
	const uint32_t a32[] = { 0xe320f000, 0xe5900000, 0xf5d0f000,
				 0xe320f003 }; /* nop, ldr, pld, wfi */
	const uint32_t t32[] = { 0xbf00, 0xf3af8000, 0xf890f000,
				 0xbf30 };				 /* nop, nop.w, pld, wfi */
	const uint32_t m[] = { 0xbf00, 0xf040e001, 0xe89f8003, 0xbf30 }; /* nop, dls, clrm, wfi */
	size_t index = pick(w, program->traces_waits ? 3 : 4);

	return set == A64   ? a64[index]
	       : set == A32 ? a32[index]
	       : set == T32 ? t32[index]
			    : m[index];
}

static void add_block(struct arm_program *program, struct world *w, enum arm_set set,
		      size_t blocks_left)
{
	static const unsigned biases[] = { 2, 50, 90, 99 };
	struct arm_block *block = &program->blocks[program->count];
	const struct arm_ending *ending;

	do
		ending = &endings[pick(w, HWT_COUNT(endings))];
	while (!suits(program, ending, set, blocks_left));

	bool is_predicated = ending->is_conditional == MAYBE && blocks_left && pick(w, 2);
	bool has_it = is_predicated && (set & THUMBS);
	*block = (struct arm_block){ set, ending, ending->kind,
				     .is_conditional =
					     is_predicated || ending->is_conditional == ALWAYS };
	block->percent_taken = block->is_conditional ? biases[pick(w, HWT_COUNT(biases))] : 100;
	block->plain = pick(w, MOST_PLAIN) + has_it;
	block->at[0] = program->count ? block[-1].at[block[-1].plain + 1] : program->start;
	for (size_t i = 0; i < block->plain; i++) {
		block->opcodes[i] =
			has_it && i + 1 == block->plain ? IT_NE : pick_plain(program, w, set);
		block->at[i + 1] = block->at[i] + size_of(set, block->opcodes[i]);
	}
	block->at[block->plain + 1] = block->at[block->plain] + size_of(set, ending->opcode);
	program->count++;
}

static void assemble(struct arm_program *program, struct world *w, struct arm_block *block)
{
	const struct arm_ending *ending = block->ending;
	unsigned sets = ending->kind == CALL_OTHER_SET ? block->set ^ (A32 | T32) : block->set;
	uint64_t last = block->at[block->plain];
	uint32_t opcode = ending->opcode, label;

	do
		block->target = arm_program_pick(program, w, sets);
	while (!encode(ending->label, last, program->blocks[block->target].at[0], &label));
	if (block->set == A32 && block->is_conditional)
		opcode &= 0x1fffffff;
	for (size_t i = 0; i < block->plain; i++)
		put(w, block->set, block->opcodes[i]);
	put(w, block->set, opcode | label);
}

void arm_program_write(struct arm_program *program, struct world *w)
{
	for (unsigned set = A64; set <= T32_M; set *= 2) {
		for (size_t left = program->sets & set ? 4 + pick(w, MOST_ARM_BLOCKS / 3 - 3) : 0;
		     left--;)
			add_block(program, w, set, left);
	}
	for (size_t i = 0; i < program->count; i++)
		assemble(program, w, &program->blocks[i]);
}
