/*
 * Sums up the same stretch of trace as a summarizer, but with the frames of the source
 * (flow/stacks/source_stack.h). The summarizer decides what each branch does, and tells this. Its
 * own summary then moves the stacks, and this one goes to the observers.
 */
#pragma once

#include "base/buffer.h"
#include "flow/stacks/call.h"
#include "flow/stacks/source_stack.h"

struct hwt_source_summarizer {
	const struct hwt_call_observers *observers; /* borrowed */
	const struct hwt_work *clock;		    /* borrowed: the work of the stretch so far */
	bool has_times;
	struct hwt_map watchers; /* for hwt_watchers_of() */

	struct hwt_source_stacks stacks; /* just one, from the frame that the stretch began in */
	struct hwt_stack memory;	 /* what it is shown of the stack in memory: the top */
	struct hwt_frame top;
	const struct hwt_scope *base;	 /* where the stretch began */
	const struct hwt_scope *running; /* NULL after a call or a return */
	size_t base_frames;

	struct hwt_call_summary summary;
	struct hwt_location start;
	size_t node;
	struct hwt_summary_node nodes[HWT_SUMMARY_NODES];
	struct hwt_summary_call calls[HWT_SUMMARY_CALLS];
	struct hwt_summary_frame frames[HWT_SUMMARY_FRAMES];
	uint16_t children[4 * HWT_SUMMARY_NODES]; /* as in struct hwt_summarizer */
};

/* NULL if memory ran out. */
struct hwt_source_summarizer *
hwt_source_summarizer_create(const struct hwt_call_observers *observers,
			     const struct hwt_work *clock, bool has_times);
void hwt_source_summarizer_destroy(struct hwt_source_summarizer *s);

/* `function` is the one with the frame in memory, which is running at `start`. */
void hwt_source_summary_begin(struct hwt_source_summarizer *s, const struct hwt_function *function,
			      const struct hwt_location *start);

/* Code of that scope is about to run. False if the summary must end first. */
bool hwt_source_summary_move(struct hwt_source_summarizer *s, const struct hwt_scope *scope,
			     const struct hwt_location *location);

/* Ask before each branch, and end the summary if it is true. */
bool hwt_source_summary_is_full(const struct hwt_source_summarizer *s);

/* A branch has changed the number of frames in memory by -1, 0 or 1, and leads into `function`. */
void hwt_source_summary_branch(struct hwt_source_summarizer *s, int growth,
			       const struct hwt_function *function);

/* Appends the summary. See hwt_summary_of_source(). */
void hwt_source_summary_write(struct hwt_source_summarizer *s, uint64_t end_time,
			      struct hwt_buffer *out);
