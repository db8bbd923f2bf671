#include "flow/stacks/code.h"

#include "symbols/stack_pointer.h"

/* How far a switch may be from its load. Between them it restores every register. */
#define LONGEST_SWITCH 512
#define LONGEST_STUB 32

bool hwt_code_switches_stack(const struct hwt_location *branch)
{
	uint64_t at, start = branch->offset - hwt_min(branch->offset, LONGEST_SWITCH);
	struct hwt_insn insn;

	if (!branch->image || !hwt_find_stack_load(branch->image, start, branch->offset, &at))
		return false;

	/* The load may be on another path, or in the function before. It must lead here. */
	enum hwt_mode mode =
		branch->image->found.elf.machine == EM_X86_64 ? HWT_MODE_X86_64 : HWT_MODE_A64;
	struct hwt_cursor code = hwt_image_code(branch->image, at);
	for (uint64_t furthest_target = 0; hwt_insn_next(&code, mode, &insn);) {
		if (at >= branch->offset)
			return at == branch->offset && (insn.exit == HWT_EXIT_RETURN ||
							insn.exit == HWT_EXIT_INDIRECT_JUMP);
		at += insn.size;
		if (insn.exit <= HWT_EXIT_JUMP && insn.displacement >= 0 &&
		    at + (uint64_t)insn.displacement <= branch->offset)
			furthest_target =
				hwt_max(furthest_target, at + (uint64_t)insn.displacement);
		if ((insn.exit == HWT_EXIT_JUMP || insn.exit == HWT_EXIT_RETURN) &&
		    furthest_target < at)
			return false;
	}
	return false;
}

bool hwt_code_follows_call(const struct hwt_location *location, enum hwt_mode mode,
			   struct hwt_location *call)
{
	/* x86 cannot be decoded backwards, so each size of call is tried, the likeliest first. */
	static const uint8_t sizes[] = { 5, 6, 3, 2, 7, 4 };

	for (size_t i = 0; location->image && i < HWT_COUNT(sizes); i++) {
		struct hwt_location before = { location->address - sizes[i], location->image,
					       location->offset - sizes[i] };
		struct hwt_cursor code =
			hwt_image_code_range(before.image, before.offset, sizes[i]);
		struct hwt_insn insn;

		if (hwt_insn_next(&code, mode, &insn) && insn.size == sizes[i] &&
		    (insn.exit == HWT_EXIT_CALL || insn.exit == HWT_EXIT_INDIRECT_CALL)) {
			*call = before;
			return true;
		}
	}
	return false;
}

bool hwt_code_is_stub(const struct hwt_location *location, enum hwt_mode mode)
{
	struct hwt_insn insn;

	if (!location->image)
		return false;

	struct hwt_cursor code =
		hwt_image_code_range(location->image, location->offset, LONGEST_STUB);
	while (hwt_insn_next(&code, mode, &insn)) {
		if (insn.exit != HWT_EXIT_NONE)
			return insn.exit == HWT_EXIT_INDIRECT_JUMP ||
			       insn.exit == HWT_EXIT_INDIRECT_CALL;
	}
	return false;
}
