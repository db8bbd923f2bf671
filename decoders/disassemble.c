#include "decoders/disassemble.h"

#include <stdio.h>

struct hwt_insn_text hwt_disassemble(struct hwt_disassembler *disassembler, struct hwt_cursor code,
				     enum hwt_mode mode, uint64_t address)
{
	struct hwt_insn_text out;

	if (mode >= HWT_MODE_A64)
		return hwt_arm_spell(disassembler, code, mode, address);
	if (!hwt_x86_spell(code, mode, address, &out))
		snprintf(out.text, sizeof(out.text), ".byte %#x", hwt_cursor_u8(&code));
	return out;
}
