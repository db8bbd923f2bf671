/* Linked into a copy of hwtrace, whose decoder then takes every conditional branch for a jump. */
#include "decoders/insn.h"

bool __real_hwt_insn_next(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn);
bool __wrap_hwt_insn_next(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn);

bool __wrap_hwt_insn_next(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn)
{
	bool is_valid = __real_hwt_insn_next(code, mode, insn);

	if (is_valid)
		insn->flags &= ~HWT_BRANCH_CONDITIONAL;
	return is_valid;
}
