#include "decoders/insn.h"

bool hwt_insn_next(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn)
{
	return mode >= HWT_MODE_A64 ? hwt_arm_next(code, mode, insn)
				    : hwt_x86_next(code, mode, insn);
}

bool hwt_insn_can_fault(struct hwt_cursor code, enum hwt_mode mode)
{
	return mode >= HWT_MODE_A64 ? hwt_arm_can_fault(code) : hwt_x86_can_fault(code, mode);
}
