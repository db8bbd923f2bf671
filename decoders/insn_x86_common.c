#include "decoders/insn_x86_common.h"

#include "decoders/insn_x86_encoding.h"

#define TWO_BYTE 0x100 /* added to an opcode that follows the escape, 0F */
#define GROUP_3 0xf6   /* and F7: of these, only TEST has an immediate */
#define GROUP_5 0xff
#define REX_W 0x08

/* The one legacy prefix that an instruction may have. FS counts as none. */
enum prefix {
	PLAIN = 1,
	P66 = 2,
	PF2 = 4,
	PF3 = 8,
	SIZED = PLAIN | P66,
	ANY = SIZED | PF2 | PF3,
};

/* The forms of the ModR/M byte that an opcode takes: a bit for each value of its reg field. */
enum modrm {
	NO_MODRM = 0,
	REG_0 = 0x01,
	NOT_FAR = 0x57, /* INC, DEC, CALL, JMP and PUSH */
	MODRM = 0xff,
};

/* As in Intel's opcode map: none, a byte, at most 32 bits, or as wide as the operands. */
enum immediate {
	I0,
	IB,
	IZ,
	IV
};

enum kind {
	NO_BRANCH,
	JCC,
	JMP,
	CALL,
	RET,
	JMP_INDIRECT,
	CALL_INDIRECT
};

struct opcode {
	uint8_t prefixes; /* 0 if it is left to Zydis */
	uint8_t modrm, immediate, kind;
};

// clang-format off
#define OP(...) { .prefixes = __VA_ARGS__ } /* the members that are left out are 0 */
#define ARITHMETIC(first) \
	[(first) ... (first) + 3] = OP(SIZED, MODRM), OP(SIZED, NO_MODRM, IB), OP(SIZED, NO_MODRM, IZ)

static const struct opcode opcodes[2 * TWO_BYTE] = {
	ARITHMETIC(0x00), ARITHMETIC(0x08), ARITHMETIC(0x10), ARITHMETIC(0x18),
	ARITHMETIC(0x20), ARITHMETIC(0x28), ARITHMETIC(0x30), ARITHMETIC(0x38),
	[0x50 ... 0x5f]   = OP(PLAIN),                    /* PUSH, POP */
	[0x63]            = OP(PLAIN, MODRM),             /* MOVSXD */
	[0x68]            = OP(PLAIN, NO_MODRM, IZ),      /* PUSH */
	[0x69]            = OP(SIZED, MODRM, IZ),         /* IMUL */
	[0x6a]            = OP(PLAIN, NO_MODRM, IB),      /* PUSH */
	[0x6b]            = OP(SIZED, MODRM, IB),         /* IMUL */
	[0x70 ... 0x7f]   = OP(PLAIN, NO_MODRM, IB, JCC),
	[0x80]            = OP(SIZED, MODRM, IB),         /* ADD to CMP */
	[0x81]            = OP(SIZED, MODRM, IZ),
	[0x83]            = OP(SIZED, MODRM, IB),
	[0x84 ... 0x8b]   = OP(SIZED, MODRM),             /* TEST, XCHG, MOV */
	[0x8d]            = OP(SIZED, MODRM),             /* LEA */
	[0x90 ... 0x99]   = OP(SIZED),                    /* NOP, XCHG, CDQE, CQO */
	[0xa8]            = OP(PLAIN, NO_MODRM, IB),      /* TEST */
	[0xa9]            = OP(SIZED, NO_MODRM, IZ),
	[0xb0 ... 0xb7]   = OP(PLAIN, NO_MODRM, IB),      /* MOV */
	[0xb8 ... 0xbf]   = OP(SIZED, NO_MODRM, IV),
	[0xc0 ... 0xc1]   = OP(SIZED, MODRM, IB),         /* shifts and rotations */
	[0xc3]            = OP(PLAIN, NO_MODRM, I0, RET),
	[0xc6]            = OP(PLAIN, REG_0, IB),         /* MOV */
	[0xc7]            = OP(SIZED, REG_0, IZ),
	[0xc9]            = OP(PLAIN),                    /* LEAVE */
	[0xd0 ... 0xd3]   = OP(SIZED, MODRM),             /* shifts and rotations */
	[0xe8]            = OP(PLAIN, NO_MODRM, IZ, CALL),
	[0xe9]            = OP(PLAIN, NO_MODRM, IZ, JMP),
	[0xeb]            = OP(PLAIN, NO_MODRM, IB, JMP),
	[GROUP_3]         = OP(PLAIN, MODRM, IB),
	[GROUP_3 + 1]     = OP(SIZED, MODRM, IZ),
	[GROUP_5]         = OP(PLAIN, NOT_FAR),
	[0x110 ... 0x111] = OP(ANY, MODRM),               /* MOVUPS to MOVSD */
	[0x11e]           = OP(PF3, MODRM),               /* ENDBR64 */
	[0x11f]           = OP(SIZED, MODRM),             /* NOP */
	[0x128 ... 0x129] = OP(SIZED, MODRM),             /* MOVAPS, MOVAPD */
	[0x140 ... 0x14f] = OP(SIZED, MODRM),             /* CMOV */
	[0x16c]           = OP(P66, MODRM),               /* PUNPCKLQDQ */
	[0x16e]           = OP(SIZED, MODRM),             /* MOVD, MOVQ */
	[0x16f]           = OP(SIZED | PF3, MODRM),       /* MOVQ, MOVDQA, MOVDQU */
	[0x17e ... 0x17f] = OP(SIZED | PF3, MODRM),
	[0x180 ... 0x18f] = OP(PLAIN, NO_MODRM, IZ, JCC),
	[0x190 ... 0x19f] = OP(PLAIN, MODRM),             /* SET */
	[0x1a3]           = OP(SIZED, MODRM),             /* BT */
	[0x1af]           = OP(SIZED, MODRM),             /* IMUL */
	[0x1b6 ... 0x1b7] = OP(SIZED, MODRM),             /* MOVZX */
	[0x1be ... 0x1bf] = OP(SIZED, MODRM),             /* MOVSX */
	[0x1d6]           = OP(P66, MODRM),               /* MOVQ */
	[0x1ef]           = OP(SIZED, MODRM),             /* PXOR */
};
// clang-format on

static const struct hwt_insn insn_by_kind[] = {
	[NO_BRANCH] = { .exit = HWT_EXIT_NONE },
	[JCC] = { .exit = HWT_EXIT_CONDITIONAL, .flags = HWT_BRANCH | HWT_BRANCH_CONDITIONAL },
	[JMP] = { .exit = HWT_EXIT_JUMP, .flags = HWT_BRANCH },
	[CALL] = { .exit = HWT_EXIT_CALL, .flags = HWT_BRANCH | HWT_BRANCH_CALL },
	[RET] = { .exit = HWT_EXIT_RETURN, .flags = HWT_BRANCH | HWT_BRANCH_RETURN },
	[JMP_INDIRECT] = { .exit = HWT_EXIT_INDIRECT_JUMP, .flags = HWT_BRANCH },
	[CALL_INDIRECT] = { .exit = HWT_EXIT_INDIRECT_CALL, .flags = HWT_BRANCH | HWT_BRANCH_CALL },
};

/* The first bytes of an instruction, with the next one lowest, and its size so far. */
struct window {
	uint64_t bytes;
	unsigned size;
};

/* Gives 0 unless `is_present`. It does not branch, as the parts that code has are unpredictable. */
static unsigned take_if(struct window *w, bool is_present)
{
	unsigned byte = (uint8_t)w->bytes * is_present;

	w->bytes >>= 8 * is_present;
	w->size += is_present;
	return byte;
}

static enum prefix take_prefix(struct window *w)
{
	static const uint8_t prefixes[256] = {
		[0x64] = PLAIN, [0x66] = P66, [0xf2] = PF2, [0xf3] = PF3
	};
	enum prefix prefix = prefixes[(uint8_t)w->bytes];

	if (hwt_likely(!prefix))
		return PLAIN;
	take_if(w, true);
	return prefix;
}

/* Takes the SIB byte and the displacement that a ModR/M byte calls for. 0 calls for neither. */
static void take_address(struct window *w, unsigned modrm)
{
	static const uint8_t displacement_sizes[] = { 0, 1, 4, 0 };
	unsigned mod = modrm >> 6, rm = modrm & 7;
	bool has_sib = (mod != 3) & (rm == 4);
	unsigned base = has_sib ? take_if(w, true) & 7 : rm;

	w->size += displacement_sizes[mod] + 4 * (!mod & (base == 5));
}

static unsigned immediate_size(enum immediate immediate, enum prefix prefix, unsigned rex)
{
	static const uint8_t sizes[][4] = { { 0, 1, 4, 4 }, { 0, 1, 2, 2 }, { 0, 1, 4, 8 } };

	return sizes[rex & REX_W ? 2 : prefix == P66][immediate];
}

/* In a few opcodes, the ModR/M byte decides more than the operands. */
static struct opcode look_up(unsigned number, uint8_t modrm)
{
	static const uint8_t group_5[8] = { [2] = CALL_INDIRECT, [4] = JMP_INDIRECT };
	const unsigned lea = 0x8d, reg = modrm >> 3 & 7;
	struct opcode opcode = opcodes[number];

	if (number == GROUP_5)
		opcode.kind = group_5[reg];
	if ((number & ~1u) == GROUP_3 && reg >= 2)
		opcode.immediate = I0;
	if ((!!opcode.modrm & !(opcode.modrm >> reg & 1)) | ((number == lea) & (modrm >= 0xc0)))
		opcode.prefixes = 0;
	return opcode;
}

bool hwt_x86_next_common(struct hwt_cursor *code, struct hwt_insn *insn)
{
	if (hwt_cursor_left(code) < HWT_X86_LONGEST_INSN)
		return false;

	struct hwt_cursor ahead = *code;
	struct window w = { hwt_cursor_u64(&ahead), 0 };
	enum prefix prefix = take_prefix(&w);
	unsigned rex = take_if(&w, (w.bytes & 0xf0) == 0x40);
	unsigned map = take_if(&w, (uint8_t)w.bytes == 0x0f) ? TWO_BYTE : 0;
	unsigned number = map + take_if(&w, true);
	struct opcode opcode = look_up(number, (uint8_t)w.bytes);

	if (!(opcode.prefixes & prefix))
		return false;
	take_address(&w, take_if(&w, opcode.modrm));
	*insn = insn_by_kind[opcode.kind];
	insn->size = (uint8_t)(w.size + immediate_size(opcode.immediate, prefix, rex));
	if (hwt_exit_is_direct(insn->exit))
		insn->displacement = opcode.immediate == IB ? (int8_t)w.bytes : (int32_t)w.bytes;
	return hwt_cursor_skip(code, insn->size);
}
