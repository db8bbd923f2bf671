#include "decoders/events.h"

static void take(struct hwt_run *run, uint64_t size, uint64_t insns)
{
	run->start.address += size;
	run->start.offset += size;
	run->size -= size;
	run->insns -= insns;
}

/* Takes instructions one by one, up to either limit. All go if the code cannot be read. */
static void disassemble(struct hwt_run *run, uint64_t insns, uint64_t until)
{
	struct hwt_cursor code =
		run->start.image
			? hwt_image_code_range(run->start.image, run->start.offset, run->size)
			: hwt_cursor_over(NULL, 0);

	for (struct hwt_insn insn; insns && run->insns && run->start.offset < until; insns--) {
		if (hwt_insn_next(&code, run->mode, &insn) && insn.size <= run->size)
			take(run, insn.size, 1);
		else
			take(run, run->size, run->insns);
	}
}

void hwt_run_advance(struct hwt_run *run, uint64_t insns)
{
	if (insns >= run->insns)
		take(run, run->size, run->insns);
	else if (run->size == 4 * run->insns && run->mode >= HWT_MODE_A64)
		take(run, 4 * insns, insns);
	else
		disassemble(run, insns, UINT64_MAX);
}

uint64_t hwt_run_advance_to(struct hwt_run *run, uint64_t until)
{
	uint64_t before = run->insns;

	if (until - run->start.offset < run->size)
		disassemble(run, UINT64_MAX, until);
	if (run->insns == before)
		take(run, run->size, run->insns);
	return before - run->insns;
}
