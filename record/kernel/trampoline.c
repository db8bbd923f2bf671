#include "record/kernel/trampoline.h"

#include "sideband/kallsyms.h"

#define RETURN_PATH_SIZE 512 /* more than ret_to_user has */
#define EXIT_CODE_SIZE 256   /* more than the exit has */
#define SMALLEST_PAGE 4096

#define MOVE_WIDE_MASK 0xff800000
#define MOVN 0x92800000
#define MOVK 0xf2800000
#define ADRP_MASK 0x9f000000
#define ADRP 0x90000000

static unsigned shift_of(uint32_t move)
{
	return 16 * (unsigned)hwt_field(move, 21, 2);
}

static uint32_t next_opcode(struct hwt_cursor code)
{
	return hwt_cursor_u32(&code);
}

/* Takes the code up to the first constant that it builds from a MOVN and the MOVKs after it. */
static uint64_t take_high_constant(struct hwt_cursor *code)
{
	uint32_t opcode = 0;

	while (!code->overrun && (opcode & MOVE_WIDE_MASK) != MOVN)
		opcode = hwt_cursor_u32(code);

	uint64_t value = ~(hwt_field(opcode, 5, 16) << shift_of(opcode));
	while ((next_opcode(*code) & MOVE_WIDE_MASK) == MOVK) {
		opcode = hwt_cursor_u32(code);
		value &= ~(hwt_mask(16) << shift_of(opcode));
		value |= hwt_field(opcode, 5, 16) << shift_of(opcode);
	}
	return value;
}

/* Takes an ADRP and its ADD, and gives the address that they form; or 0. The code ends at `end`. */
static uint64_t take_address(struct hwt_cursor *code, uint64_t end)
{
	uint64_t page = (end - hwt_cursor_left(code)) / SMALLEST_PAGE;
	uint32_t adrp = hwt_cursor_u32(code), add = hwt_cursor_u32(code);

	page += (uint64_t)hwt_sign_extend(hwt_field(adrp, 5, 19) << 2 | hwt_field(adrp, 29, 2), 21);
	return (adrp & ADRP_MASK) == ADRP ? page * SMALLEST_PAGE + hwt_field(add, 10, 12) : 0;
}

/*
 * The alias shows only in the code that jumps there on the way to user space. Linux 6.1 loads the
 * alias, adds the exit's address in the image, and subtracts the start's. Later kernels load the
 * alias of the exit, and then only symbols can say where the code is in the image.
 */
bool hwt_trampoline_find(struct hwt_cursor kallsyms, const struct hwt_kcore *kcore,
			 struct hwt_trampoline *trampoline)
{
	struct hwt_buffer bytes HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	uint64_t path = hwt_kallsyms_address(kallsyms, "ret_to_user"), start;
	struct hwt_error ignored;

	if (hwt_kcore_read(kcore, path, RETURN_PATH_SIZE, &bytes, &ignored) != HWT_OK)
		return false;

	struct hwt_cursor code = hwt_cursor_of(&bytes);
	uint64_t alias = take_high_constant(&code), exit = take_address(&code, path + bytes.size);

	if (exit) {
		hwt_cursor_skip(&code, sizeof(uint32_t));
		start = take_address(&code, path + bytes.size);
	} else {
		start = hwt_kallsyms_address(kallsyms, "tramp_vectors");
		exit = hwt_kallsyms_address(kallsyms, "tramp_exit");
		alias -= exit - start;
	}
	*trampoline = (struct hwt_trampoline){ .start = start,
					       .size = exit - start + EXIT_CODE_SIZE,
					       .exit_offset = exit - start,
					       .alias = alias };
	return !code.overrun && start && exit > start && alias % SMALLEST_PAGE == 0;
}
