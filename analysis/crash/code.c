#include "analysis/crash/code.h"

#include "base/text.h"

#define MOST_BYTES_BACK 40
#define NO_NUMBER (-1)

static enum hwt_system_call identify(int64_t number, enum hwt_mode mode)
{
	static const struct {
		int x86, a64;
		enum hwt_system_call call;
	} known[] = {
		{ 231, 94, HWT_SYSCALL_EXIT_GROUP },  { 59, 221, HWT_SYSCALL_EXIT_GROUP },
		{ 322, 281, HWT_SYSCALL_EXIT_GROUP }, { 62, 129, HWT_SYSCALL_KILL },
		{ 200, 130, HWT_SYSCALL_KILL },	      { 234, 131, HWT_SYSCALL_KILL },
		{ 14, 135, HWT_SYSCALL_SIGPROCMASK }, { 15, 139, HWT_SYSCALL_SIGRETURN },
	};

	for (size_t i = 0; i < HWT_COUNT(known); i++) {
		if (number == (mode == HWT_MODE_X86_64 ? known[i].x86 : known[i].a64))
			return known[i].call;
	}
	return HWT_SYSCALL_OTHER;
}

/* The constant that the instruction puts in the register for a system call's number. */
static int64_t loaded_number(struct hwt_cursor code, enum hwt_mode mode)
{
	const uint32_t movz_x8 = 0x52800008, all_but_width_and_value = 0x7fe0001f;

	if (mode != HWT_MODE_X86_64) {
		uint32_t opcode = hwt_cursor_u32(&code);

		return (opcode & all_but_width_and_value) == movz_x8
			       ? (int64_t)hwt_field(opcode, 5, 16)
			       : NO_NUMBER;
	}
	if (!hwt_text_take(&code, "\xb8") && !hwt_text_take(&code, "\x48\xc7\xc0"))
		return NO_NUMBER;

	uint32_t number = hwt_cursor_u32(&code);
	return code.overrun || number > UINT16_MAX ? NO_NUMBER : (int64_t)number;
}

static bool is_straight(struct hwt_cursor code, enum hwt_mode mode)
{
	for (struct hwt_insn insn; hwt_cursor_left(&code);) {
		if (!hwt_insn_next(&code, mode, &insn) || insn.exit != HWT_EXIT_NONE || insn.flags)
			return false;
	}
	return true;
}

enum hwt_system_call hwt_system_call_at(const struct hwt_location *location, enum hwt_mode mode)
{
	unsigned step = mode == HWT_MODE_X86_64 ? 1 : 4;

	if (!location->image || (mode != HWT_MODE_X86_64 && !hwt_mode_is_a64(mode)))
		return HWT_SYSCALL_UNKNOWN;
	for (uint64_t back = step; back <= hwt_min(MOST_BYTES_BACK, location->offset);
	     back += step) {
		struct hwt_cursor code =
			hwt_image_code_range(location->image, location->offset - back, back);
		int64_t number = loaded_number(code, mode);

		if (number != NO_NUMBER && is_straight(code, mode))
			return identify(number, mode);
	}
	return HWT_SYSCALL_UNKNOWN;
}

static bool is_trap(struct hwt_cursor code, enum hwt_mode mode)
{
	const uint32_t brk = 0xd4200000, all_but_immediate = 0xffe0001f;

	if (mode < HWT_MODE_A64) /* UD2, UD1 and INT3 */
		return hwt_text_take(&code, "\x0f\x0b") || hwt_text_take(&code, "\x0f\xb9") ||
		       hwt_text_take(&code, "\xcc");

	uint32_t opcode = hwt_cursor_u32(&code);
	return hwt_mode_is_a64(mode) && !code.overrun &&
	       (opcode <= UINT16_MAX /* UDF */ || (opcode & all_but_immediate) == brk);
}

enum hwt_fault_risk hwt_fault_risk_at(const struct hwt_location *location, enum hwt_mode mode)
{
	struct hwt_cursor code = location->image ? hwt_image_code(location->image, location->offset)
						 : hwt_cursor_over(NULL, 0);

	if (!hwt_cursor_left(&code) || (mode >= HWT_MODE_A64 && !hwt_mode_is_a64(mode)))
		return HWT_MAY_FAULT;
	if (is_trap(code, mode))
		return HWT_ALWAYS_FAULTS;
	return hwt_insn_can_fault(code, mode) ? HWT_MAY_FAULT : HWT_NEVER_FAULTS;
}
