/*
 * Lays out a stack for GDB to unwind. Trace shows the calls but no data, so this works from the
 * outermost frame inwards, and puts each return address where the unwind rules will look for it.
 * Only those and the pointers that lead to them exist; all other memory and registers stay unknown.
 *
 * A frame's place depends only on its callers. That is how GDB knows it again after a step.
 */
#pragma once

#include "flow/survey/excerpt.h"
#include "replay/frame_rules.h"

struct hwt_stack_word {
	uint64_t depth; /* its distance below the base */
	uint64_t value;
};

/* Set the first three members, and zero the rest. */
struct hwt_stack_layout {
	const struct hwt_arch *arch;
	const struct hwt_modules *modules;
	uint64_t sigreturn; /* where signal handlers return to; 0 if that is not known */

	/* The result. */
	struct hwt_registers registers;
	HWT_VEC(struct hwt_stack_word) words; /* by depth */

	HWT_VEC(struct hwt_laid_frame) frames;
	struct hwt_unwind_tables tables;
	struct hwt_map rules; /* a cache, by address and program counter */
	struct hwt_arena arena;
	uint64_t epoch; /* of the modules that the cache is for */
};

void hwt_stack_layout_fini(struct hwt_stack_layout *layout);

/* `map` is that of the instruction. */
enum hwt_status hwt_stack_lay_out(struct hwt_stack_layout *layout,
				  const struct hwt_surveyed_instruction *instruction,
				  struct hwt_memory_map map, struct hwt_error *err);

/* Appends up to `size` bytes of the stack or of the trampoline, as far as they are known. */
void hwt_stack_read(const struct hwt_stack_layout *layout, uint64_t address, size_t size,
		    struct hwt_buffer *out);
