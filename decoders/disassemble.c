#include "decoders/disassemble.h"

#include <capstone/capstone.h>
#include <stdio.h>

static bool spell_arm(struct hwt_disassembler *disassembler, struct hwt_cursor code,
		      enum hwt_mode mode, uint64_t address, struct hwt_insn_text *out)
{
	size_t kind = mode == HWT_MODE_A32 ? 1 : mode == HWT_MODE_T32 ? 2 : 0;
	csh *handle = &disassembler->capstone[kind];
	cs_insn *insn;

	if (!*handle &&
	    cs_open(kind ? CS_ARCH_ARM : CS_ARCH_ARM64,
		    mode == HWT_MODE_T32 ? CS_MODE_THUMB : CS_MODE_ARM, handle) != CS_ERR_OK)
		return false;
	if (cs_disasm(*handle, code.at, hwt_cursor_left(&code), address, 1, &insn) != 1)
		return false;
	snprintf(out->text, sizeof(out->text), "%s%s%s", insn->mnemonic, *insn->op_str ? " " : "",
		 insn->op_str);
	cs_free(insn, 1);
	return true;
}

struct hwt_insn_text hwt_disassemble(struct hwt_disassembler *disassembler, struct hwt_cursor code,
				     enum hwt_mode mode, uint64_t address)
{
	struct hwt_insn_text out;

	if (mode < HWT_MODE_A64 && !hwt_x86_spell(code, mode, address, &out))
		snprintf(out.text, sizeof(out.text), ".byte %#x", hwt_cursor_u8(&code));
	else if (mode >= HWT_MODE_A64 && !spell_arm(disassembler, code, mode, address, &out))
		snprintf(out.text, sizeof(out.text), ".inst %#" PRIx64,
			 hwt_cursor_uint(&code, mode == HWT_MODE_T32 ? 2 : 4));
	return out;
}

void hwt_disassembler_fini(struct hwt_disassembler *disassembler)
{
	for (size_t i = 0; i < HWT_COUNT(disassembler->capstone); i++) {
		if (disassembler->capstone[i])
			cs_close(&disassembler->capstone[i]);
	}
}
