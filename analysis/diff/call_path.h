/*
 * The path that one call took through the code, in a form that can be compared with another call's.
 * Interrupts, faults and signal handlers are left out, since they strike anywhere.
 */
#pragma once

#include "flow/cursor.h"
#include "flow/measured_call.h"

/* Why the flow cannot be followed from one instruction to the next. */
enum hwt_path_break {
	HWT_PATH_UNBROKEN,
	HWT_PATH_GAP,
	HWT_PATH_UNTRACED,  /* it left the traced code, as through an address filter */
	HWT_PATH_INTERRUPT, /* that never came back to the instruction */
};

/* A call, and the selection that hwt_flow_select_call() made of it. All borrowed. */
struct hwt_selected_call {
	struct hwt_flow *flow;
	const struct hwt_measured_call *call;
	const struct hwt_selection *selection;
};

/* Instructions that ran one after another, in one frame. */
struct hwt_path_run {
	struct hwt_run run;
	uint64_t start; /* its code address: see hwt_code_base() */
	uint64_t time;
	size_t depth; /* of its frame; the call's own is 0 */
};

struct hwt_call_path {
	struct hwt_path_run next; /* has no instructions at the end of the path */
	struct hwt_path_run last; /* has none at its start */
	enum hwt_path_break between;

	/* The reader may raise it: the path then ends on leaving the frame at that depth. */
	size_t floor;

	struct hwt_flow_cursor *cursor;
	uint64_t unread;		    /* instructions of the call, with its interrupts */
	uint64_t resume_at;		    /* during an interrupt: where it struck; else 0 */
	HWT_VEC(uint64_t) return_addresses; /* outermost first */
	const struct hwt_image *image;	    /* of the last run, */
	uint64_t code_base;		    /* and what hwt_code_base() gave for it */
};

/*
 * A code address is an image's base plus an offset in it. The base is a hash of the file's build,
 * so the same code has the same address in any process and any recording. `image` may be NULL.
 */
uint64_t hwt_code_base(const struct hwt_image *image);

/* `path` must be zeroed. Call hwt_call_path_fini() even if this fails. */
enum hwt_status hwt_call_path_init(struct hwt_call_path *path, const struct hwt_selected_call *call,
				   struct hwt_error *err);
void hwt_call_path_fini(struct hwt_call_path *path);

/* Passes the instructions of `next` that start in its first `size` bytes, and at least one. */
enum hwt_status hwt_call_path_advance(struct hwt_call_path *path, uint64_t size,
				      struct hwt_error *err);

static inline bool hwt_call_path_has_ended(const struct hwt_call_path *path)
{
	return !path->next.run.insns || path->next.depth < path->floor;
}

static inline uint64_t hwt_path_run_end(const struct hwt_path_run *run)
{
	return run->start + run->run.size;
}
