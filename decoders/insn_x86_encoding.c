#include "decoders/insn_x86_encoding.h"

enum {
	ESCAPE = 0x0f,
	EVEX = 0x62,
	OPERAND_SIZE = 0x66,
	ADDRESS_SIZE = 0x67,
	VEX3 = 0xc4,
	VEX2 = 0xc5,
	REX2 = 0xd5,
	LOCK = 0xf0,
	REPNE = 0xf2,
	REP = 0xf3,
};

/* Bits of the byte after REX2. The low four are those of REX. */
#define REX2_W 0x08
#define REX2_MAP_1 0x80

/* In place of an immediate's size: there is no such instruction. */
#define INVALID (-1)

struct prefixes {
	uint8_t mandatory; /* the 66, F2 or F3 that is part of the opcode, or 0 */
	bool has_address_size, has_lock;
	bool has_rex; /* it counts only just before the opcode */
};

static bool is_rex(uint8_t byte)
{
	return byte >> 4 == 4;
}

static bool is_legacy_prefix(uint8_t byte)
{
	static const uint8_t all[] = { 0x26,	     0x2e,	   0x36, 0x3e,	0x64, 0x65,
				       OPERAND_SIZE, ADDRESS_SIZE, LOCK, REPNE, REP };

	return memchr(all, byte, sizeof(all));
}

static uint8_t peek(struct hwt_cursor code)
{
	return hwt_cursor_u8(&code);
}

static struct prefixes take_prefixes(struct hwt_cursor *code, enum hwt_mode mode)
{
	struct prefixes prefixes = { 0 };

	for (;; hwt_cursor_skip(code, 1)) {
		uint8_t byte = peek(*code);

		if (!is_legacy_prefix(byte) && !(is_rex(byte) && mode == HWT_MODE_X86_64))
			return prefixes;
		if (byte == REPNE || byte == REP || (byte == OPERAND_SIZE && !prefixes.mandatory))
			prefixes.mandatory = byte;
		prefixes.has_address_size |= byte == ADDRESS_SIZE;
		prefixes.has_lock |= byte == LOCK;
		prefixes.has_rex = is_rex(byte);
	}
}

static bool names_register(uint8_t modrm)
{
	return modrm >> 6 == 3;
}

/* Steps over the ModR/M byte, and the SIB byte and displacement that it calls for. */
static void skip_modrm(struct hwt_cursor *code, bool has_16_bit_addresses)
{
	uint8_t modrm = hwt_cursor_u8(code);
	unsigned mod = modrm >> 6, base = modrm & 7;

	if (names_register(modrm))
		return;
	if (!has_16_bit_addresses && base == 4)
		base = hwt_cursor_u8(code) & 7;
	if (mod == 1)
		hwt_cursor_skip(code, 1);
	else if (mod == 2 || base == (has_16_bit_addresses ? 6 : 5))
		hwt_cursor_skip(code, has_16_bit_addresses ? 2 : 4);
}

/* ---- VEX and EVEX. None is a branch. These functions give the size of the immediate. ---- */

/* The gaps in this map are where its legacy form has system and integer instructions. */
static int map_1_immediate(uint8_t opcode)
{
	switch (opcode) {
	case 0x70 ... 0x73:
	case 0xc2:
	case 0xc4 ... 0xc6:
		return 1;
	case 0x10 ... 0x17:
	case 0x28 ... 0x2f:
	case 0x41 ... 0x6f:
	case 0x74 ... 0x76:
	case 0x78 ... 0x7f:
	case 0x90 ... 0x93:
	case 0xd0 ... 0xfe:
		return 0;
	default:
		return INVALID;
	}
}

/* APX's forms of the integer instructions. No rule gives their immediates, so each is listed. */
static int map_4_immediate(uint8_t opcode, uint8_t modrm, bool has_16_bit_operands)
{
	int full_size = has_16_bit_operands ? 2 : 4;
	bool is_test = hwt_field(modrm, 3, 3) < 2;

	switch (opcode) {
	case 0x24: /* SHLD */
	case 0x2c: /* SHRD */
	case 0x6b: /* IMUL */
	case 0x80: /* ADD to CMP */
	case 0x83:
	case 0xc0 ... 0xc1: /* shifts and rotations */
		return 1;
	case 0x69: /* IMUL */
	case 0x81: /* ADD to CMP */
		return full_size;
	case 0xf6: /* CTEST, or else NOT to IDIV */
		return is_test ? 1 : 0;
	case 0xf7:
		return is_test ? full_size : 0;
	case 0x40 ... 0x4f: /* CMOV, CFCMOV and SET */
	case 0x60 ... 0x61: /* MOVBE */
	case 0x65 ... 0x66: /* WRUSS, WRSS, ADCX and ADOX */
	case 0x84 ... 0x85: /* CTEST */
	case 0x88:	    /* POPCNT */
	case 0x8a ... 0x8b: /* MOVRS */
	case 0x8f:	    /* POP2 */
	case 0xa5:	    /* SHLD */
	case 0xad:	    /* SHRD */
	case 0xaf:	    /* IMUL */
	case 0xd0 ... 0xd3: /* shifts and rotations */
	case 0xf0 ... 0xf2: /* CRC32, INVEPT, INVVPID and INVPCID */
	case 0xf4 ... 0xf5: /* TZCNT and LZCNT */
	case 0xf8 ... 0xf9: /* MOVDIR64B, ENQCMD, URDMSR, UWRMSR and MOVDIRI */
	case 0xfc:	    /* AADD to AXOR */
	case 0xfe ... 0xff: /* INC, DEC and PUSH2 */
		return 0;
	default: /* ADD to CMP, without an immediate */
		return opcode < 0x40 && opcode % 8 < 4 ? 0 : INVALID;
	}
}

/* The forms of RDMSR, WRMSRNS, URDMSR and UWRMSR that hold the register's number. */
static int map_7_immediate(uint8_t opcode, uint8_t modrm)
{
	return (opcode == 0xf6 || opcode == 0xf8) && names_register(modrm) ? 4 : INVALID;
}

/* Takes the rest of the prefix that starts with `first`, and the opcode. */
static int take_vector_opcode(struct hwt_cursor *code, uint8_t first, enum hwt_mode mode)
{
	bool is_64_bit = mode == HWT_MODE_X86_64, is_evex = first == EVEX;
	uint32_t payload = (uint32_t)hwt_cursor_uint(code, is_evex ? 3 : first == VEX3 ? 2 : 1);
	uint64_t map = first == VEX2 ? 1 : hwt_field(payload, 0, is_evex ? 3 : 5);
	uint8_t opcode = hwt_cursor_u8(code), modrm = peek(*code);

	/* APX made these two fixed bits of EVEX extend the base and the index register. */
	bool extends_base = is_evex && hwt_field(payload, 3, 1);
	bool extends_index = is_evex && !hwt_field(payload, 10, 1);
	bool has_16_bit_operands = hwt_field(payload, 8, 2) == 1 && !hwt_field(payload, 15, 1);

	/* In the older modes, the same bytes are LES, LDS and BOUND unless these bits are set. */
	if (!is_64_bit && (hwt_field(payload, 6, 2) != 3 || extends_base || extends_index))
		return INVALID;
	if (extends_index && names_register(modrm))
		return INVALID;
	switch (map) {
	case 1:
		return map_1_immediate(opcode);
	case 2:
	case 5:
		return 0;
	case 3:
		return 1;
	case 4:
		return is_evex && is_64_bit ? map_4_immediate(opcode, modrm, has_16_bit_operands)
					    : INVALID;
	case 6:
		return is_evex ? 0 : INVALID;
	case 7:
		return is_64_bit ? map_7_immediate(opcode, modrm) : INVALID;
	default:
		return INVALID;
	}
}

/* ---- Legacy encodings ---- */

/*
 * The far transfers of FRED and TDX, which are 0F 01 and a ModR/M byte that is part of the opcode.
 */
static unsigned far_transfer_flags(uint8_t mandatory_prefix, uint8_t modrm)
{
	switch (mandatory_prefix << 8 | modrm) {
	case OPERAND_SIZE << 8 | 0xcc: /* TDCALL */
	case OPERAND_SIZE << 8 | 0xcf: /* SEAMCALL */
		return HWT_BRANCH | HWT_BRANCH_CALL | HWT_BRANCH_INTERRUPT;
	case OPERAND_SIZE << 8 | 0xcd: /* SEAMRET */
	case REPNE << 8 | 0xca:	       /* ERETS */
	case REP << 8 | 0xca:	       /* ERETU */
		return HWT_BRANCH | HWT_BRANCH_RETURN | HWT_BRANCH_INTERRUPT;
	default:
		return 0;
	}
}

/*
 * Takes what follows 0F, up to the ModR/M byte. These are the opcodes that still gain instructions.
 */
static int take_legacy_opcode(struct hwt_cursor *code, uint8_t mandatory_prefix,
			      struct hwt_insn *insn)
{
	uint8_t opcode = hwt_cursor_u8(code);

	switch (opcode) {
	case 0x00: /* LKGS */
		return mandatory_prefix == REPNE && hwt_field(peek(*code), 3, 3) == 6 ? 0 : INVALID;
	case 0x01: /* system instructions */
		insn->flags = (uint8_t)far_transfer_flags(mandatory_prefix, peek(*code));
		insn->exit = insn->flags ? HWT_EXIT_FAR : HWT_EXIT_NONE;
		return names_register(peek(*code)) ? 0 : INVALID;
	case 0x38: /* MOVRS; and the integer instructions at the end of the map */
		opcode = hwt_cursor_u8(code);
		return opcode == 0x8a || opcode == 0x8b || (opcode >= 0xf8 && opcode <= 0xfc)
			       ? 0
			       : INVALID;
	case 0xa6 ... 0xa7: /* the ciphers of VIA and Zhaoxin */
		return names_register(peek(*code)) && peek(*code) % 8 == 0 ? 0 : INVALID;
	default:
		return INVALID;
	}
}

/* Takes what follows REX2. The instruction holds its target, but Intel PT still gives it a TIP. */
static bool take_jmpabs(struct hwt_cursor *code, struct prefixes prefixes, struct hwt_insn *insn)
{
	uint8_t payload = hwt_cursor_u8(code), opcode = hwt_cursor_u8(code);

	insn->exit = HWT_EXIT_INDIRECT_JUMP;
	insn->flags = HWT_BRANCH;
	hwt_cursor_skip(code, sizeof(uint64_t));
	return opcode == 0xa1 && !(payload & (REX2_MAP_1 | REX2_W)) && !prefixes.has_address_size;
}

static bool take_instruction(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn)
{
	struct prefixes prefixes = take_prefixes(code, mode);
	bool is_plain = !prefixes.mandatory && !prefixes.has_rex;
	uint8_t first = hwt_cursor_u8(code);
	int immediate = INVALID;

	if (prefixes.has_lock)
		return false;
	if (first == REX2)
		return mode == HWT_MODE_X86_64 && is_plain && take_jmpabs(code, prefixes, insn);
	if (first == ESCAPE)
		immediate = take_legacy_opcode(code, prefixes.mandatory, insn);
	else if (is_plain && (first == VEX2 || first == VEX3 || first == EVEX))
		immediate = take_vector_opcode(code, first, mode);
	skip_modrm(code, mode == (prefixes.has_address_size ? HWT_MODE_X86_32 : HWT_MODE_X86_16));
	return immediate != INVALID && hwt_cursor_skip(code, (size_t)immediate);
}

bool hwt_x86_decode_new(struct hwt_cursor code, enum hwt_mode mode, struct hwt_insn *insn)
{
	struct hwt_cursor rest =
		hwt_cursor_over(code.at, hwt_min(hwt_cursor_left(&code), HWT_X86_LONGEST_INSN));
	struct hwt_insn found = { .exit = HWT_EXIT_NONE };

	if (!take_instruction(&rest, mode, &found) || rest.overrun)
		return false;
	found.size = (uint8_t)(rest.at - code.at);
	*insn = found;
	return true;
}

/* APX reserves whole rows of opcodes after REX2, which hold every direct branch. */
static bool may_follow_rex2(uint8_t opcode, bool is_in_map_1)
{
	unsigned row = opcode >> 4;

	if (is_in_map_1)
		return row != 0x3 && row != 0x8;
	return row != 0x4 && row != 0x7 && row != 0xa && row != 0xe && opcode != ESCAPE &&
	       !is_legacy_prefix(opcode);
}

bool hwt_x86_replace_rex2(uint8_t *bytes, size_t size)
{
	struct hwt_cursor code = hwt_cursor_over(bytes, size);
	struct prefixes prefixes = take_prefixes(&code, HWT_MODE_X86_64);
	uint8_t *prefix = bytes + (code.at - bytes);
	uint8_t first = hwt_cursor_u8(&code), payload = hwt_cursor_u8(&code);
	uint8_t opcode = hwt_cursor_u8(&code), rex = 0x40 | (payload & 0xf);

	if (first != REX2 || code.overrun || prefixes.has_rex ||
	    !may_follow_rex2(opcode, payload & REX2_MAP_1))
		return false;

	/* In map 0 the prefix comes twice, which keeps the size and changes nothing. */
	prefix[0] = rex;
	prefix[1] = payload & REX2_MAP_1 ? ESCAPE : rex;
	return true;
}
