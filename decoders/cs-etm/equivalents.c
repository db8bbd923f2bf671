#include "decoders/cs-etm/equivalents.h"

static struct hwt_insn classify(uint32_t opcode, enum hwt_mode mode)
{
	struct hwt_cursor code = hwt_cursor_over(&opcode, sizeof(opcode));
	struct hwt_insn insn = { .exit = HWT_EXIT_NONE };

	hwt_insn_next(&code, mode, &insn);
	return insn;
}

/* For BC.cond, CB<cc>, the returns of PAuth_LR, and TEXIT. */
static uint32_t a64_equivalent(uint32_t opcode)
{
	const uint32_t ret = 0xd65f03c0, eret = 0xd69f03e0, cbz = 0x34000000;

	if ((opcode & 0xff000010) == 0x54000010 || (opcode & 0x7e000000) == 0x74000000) {
		int32_t words = classify(opcode, HWT_MODE_A64).displacement / 4 + 1;

		return cbz | (uint32_t)hwt_field((uint64_t)words, 0, 19) << 5;
	}
	if ((opcode & 0xffc0001f) == 0x5500001f || (opcode & 0xfffffbe0) == 0xd65f0be0)
		return ret;
	return (opcode & 0xfffffbff) == 0xd6ff03e0 ? eret : opcode;
}

/* For ERET. */
static uint32_t a32_equivalent(uint32_t opcode)
{
	const uint32_t subs_pc_lr = 0x025ef000, condition = opcode & 0xf0000000;

	return (opcode & 0x0fffffff) == 0x0160006e ? condition | subs_pc_lr : opcode;
}

static uint32_t halves(uint64_t first, uint64_t second)
{
	return (uint32_t)(second << 16 | first);
}

/* For Armv8.1-M's loops and branch futures, which look like BLX, and for CLRM and BXAUT. */
static uint32_t m_profile_equivalent(uint32_t opcode)
{
	const uint32_t nop = halves(0xf3af, 0x8000);
	const uint32_t pop_pc = halves(0xf85d, 0xfb04), ldr_pc = halves(0xf8d0, 0xf000);
	bool is_loop = (opcode & halves(0xf800, 0xd001)) == halves(0xf000, 0xc001);
	bool is_bxaut = (opcode & halves(0xfff0, 0x0ff0)) == halves(0xfb50, 0x0f10);

	if (!is_loop && !is_bxaut && (uint16_t)opcode != 0xe89f)
		return opcode;

	/* A loop is so short that all the upper bits of a branch's offset are its sign. */
	struct hwt_insn insn = classify(opcode, HWT_MODE_T32_M);
	uint64_t offset = (uint64_t)insn.displacement, sign = insn.displacement < 0;

	switch (insn.exit) {
	case HWT_EXIT_CONDITIONAL: /* BEQ.W */
		return halves(0xf000 | sign << 10 | hwt_field(offset, 12, 6),
			      0x8000 | sign * 0x2800 | hwt_field(offset, 1, 11));
	case HWT_EXIT_JUMP: /* B.W */
		return halves(0xf000 | hwt_field(offset, 12, 11),
			      0xb800 | hwt_field(offset, 1, 11));
	case HWT_EXIT_RETURN:
		return pop_pc;
	case HWT_EXIT_INDIRECT_JUMP:
		return ldr_pc;
	default:
		return nop;
	}
}

uint32_t hwt_use_older_equivalents(enum hwt_mode mode, uint8_t *code, uint32_t size)
{
	uint32_t (*equivalent)(uint32_t) = hwt_mode_is_a64(mode)   ? a64_equivalent
					   : hwt_mode_is_a32(mode) ? a32_equivalent
								   : m_profile_equivalent;

	if (mode == HWT_MODE_T32 || mode == HWT_MODE_T32_WFX)
		return size;

	/*
	 * In Thumb only the first is known to be an instruction. OpenCSD asks again for the next.
	 */
	size = (uint32_t)hwt_min(size / 4, hwt_mode_is_t32(mode) ? 1 : size) * 4;
	for (struct hwt_cursor c = hwt_cursor_over(code, size); hwt_cursor_left(&c); code += 4) {
		uint32_t opcode = equivalent(hwt_cursor_u32(&c));

		memcpy(code, &opcode, sizeof(opcode));
	}
	return size;
}
