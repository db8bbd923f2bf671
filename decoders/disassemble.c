#include "decoders/disassemble.h"

struct hwt_insn_text hwt_disassemble(struct hwt_disassembler *disassembler, struct hwt_cursor code,
				     enum hwt_mode mode, uint64_t address)
{
	return mode >= HWT_MODE_A64 ? hwt_arm_spell(disassembler, code, mode, address)
				    : hwt_x86_spell(code, mode, address);
}
