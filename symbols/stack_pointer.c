/*
 * x86 code is searched byte by byte, which is far cheaper than decoding it. Compilers do not write
 * to ESP in 64-bit code, so a pattern hardly ever occurs across two instructions.
 */
#include "symbols/stack_pointer.h"

enum effect {
	NONE,
	LOADS,
	RESTORES, /* from the frame pointer, as a function must if it has resized its frame */
};

enum {
	RBX = 3,
	RSP,
	RBP,
	R12 = 12
};

/* A value in a callee-saved register is one that the function itself put aside. */
static enum effect x86_move_from(unsigned source)
{
	if (source == RBP)
		return RESTORES;
	return source == RBX || source == RSP || source >= R12 ? NONE : LOADS;
}

static enum effect x86_effect(struct hwt_cursor code)
{
	const unsigned mov_store = 0x89, mov_load = 0x8b, xchg = 0x87, lea = 0x8d;
	unsigned rex = hwt_cursor_u8(&code), opcode = hwt_cursor_u8(&code);

	if (rex == 0xc9 && opcode == 0xc3) /* LEAVE and RET */
		return RESTORES;
	if ((rex & 0xf8) != 0x48)
		return NONE;

	unsigned modrm = hwt_cursor_u8(&code);
	unsigned reg = (modrm >> 3 & 7) | (rex & 4) << 1, rm = (modrm & 7) | (rex & 1) << 3;
	bool is_register = modrm >= 0xc0, is_by_rip = (modrm & 0xc7) == 5;
	bool is_in_frame = !is_by_rip && (rm == RBP || (rm == RSP && hwt_cursor_u8(&code) == 0x24));

	if (is_register && rm == RSP && (opcode == mov_store || opcode == xchg))
		return x86_move_from(reg);
	if (reg == RSP && (opcode == mov_load || opcode == xchg))
		return is_register ? x86_move_from(rm) : is_in_frame ? NONE : LOADS;
	return reg == RSP && opcode == lea && rm == RBP ? RESTORES : NONE;
}

static enum effect a64_effect(struct hwt_cursor code)
{
	const unsigned first_callee_saved = 19, frame_pointer = 29;
	uint32_t word = hwt_cursor_u32(&code);
	uint64_t source = hwt_field(word, 5, 5);

	if ((word & 0xbf80001f) != 0x9100001f) /* ADD or SUB of an immediate, to SP; MOV is one */
		return NONE;
	if (source == frame_pointer)
		return RESTORES;
	return source < first_callee_saved ? LOADS : NONE;
}

bool hwt_find_stack_load(struct hwt_image *image, uint64_t start, uint64_t end, uint64_t *offset)
{
	if (image->kind != HWT_IMAGE_FILE)
		return false;

	struct hwt_cursor code = hwt_image_code_range(image, start, end - start);
	bool is_x86 = image->found.elf.machine == EM_X86_64, is_found = false;
	size_t step = is_x86 ? 1 : 4;

	if (!is_x86 && image->found.elf.machine != EM_AARCH64)
		return false;
	for (uint64_t at = start; hwt_cursor_left(&code); at += step) {
		enum effect effect = is_x86 ? x86_effect(code) : a64_effect(code);

		if (effect != NONE) {
			is_found = effect == LOADS;
			*offset = at;
		}
		hwt_cursor_skip(&code, hwt_min(step, hwt_cursor_left(&code)));
	}
	return is_found;
}
