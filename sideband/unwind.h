/* Unwinds a sample's copy of the user's stack, with libdw and the files' call frame information. */
#pragma once

#include "perfdata/registers.h"
#include "sideband/space.h"

struct hwt_user_state {
	const struct hwt_register_set *set;
	uint64_t known; /* a bit for each of `values` that was sampled */
	uint64_t values[HWT_MOST_REGISTERS];
	struct hwt_cursor stack; /* from the stack pointer up */
};

/* A zeroed one is ready. */
struct hwt_unwinder {
	struct hwt_map sessions; /* libdw's, by view */
	struct hwt_view view;
	const struct hwt_user_state *state;

	/* The result, innermost first. A caller's address is one less than where it will resume. */
	HWT_VEC(uint64_t) frames;
};

/* Goes as far as the copy of the stack and the files allow: at least to the sampled address. */
enum hwt_status hwt_unwind(struct hwt_unwinder *unwinder, struct hwt_view view,
			   const struct hwt_user_state *state, struct hwt_error *err);
void hwt_unwinder_fini(struct hwt_unwinder *unwinder);
