/* Instructions as text: x86 by Zydis, in AT&T's syntax, and Arm by capstone. */
#pragma once

#include "decoders/insn.h"

/* A zeroed one is ready. */
struct hwt_disassembler {
	size_t capstone[HWT_MODE_COUNT][2]; /* before Armv8, and since */
};

struct hwt_insn_text {
	char text[200];
};

/* The instruction at the cursor; as its bytes, if the library does not know it. */
struct hwt_insn_text hwt_disassemble(struct hwt_disassembler *disassembler, struct hwt_cursor code,
				     enum hwt_mode mode, uint64_t address);
void hwt_disassembler_fini(struct hwt_disassembler *disassembler);

struct hwt_insn_text hwt_x86_spell(struct hwt_cursor code, enum hwt_mode mode, uint64_t address);
struct hwt_insn_text hwt_arm_spell(struct hwt_disassembler *disassembler, struct hwt_cursor code,
				   enum hwt_mode mode, uint64_t address);
