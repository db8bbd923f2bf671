/*
 * The part of building call stacks that runs in each decoding worker. It sums up ordinary calls and
 * returns as small call trees (flow/stacks/call_summary.h), and passes all other events on to
 * flow/stacks/follower.h.
 */
#pragma once

#include "flow/encoding.h"
#include "flow/stacks/call.h"
#include "flow/stacks/function_cache.h"
#include "flow/stacks/resolution.h"
#include "flow/stacks/source_summarizer.h"

/* What all workers share. It is read-only while they run. */
struct hwt_summarizer_options {
	const struct hwt_recording *recording;
	const struct hwt_call_observers *observers;
	bool has_one_stream;

	/* Each run then lies in one scope, and each summary has the source's too. */
	bool has_inline;

	/* Every selected call is wanted from this time on. UINT64_MAX for none. */
	uint64_t every_call_from;
	bool needs_events; /* for those, since more is wanted of them than a summary can list */
};

/* One worker's. */
struct hwt_summarizer {
	struct hwt_event_writer writer;
	const struct hwt_summarizer_options *options;
	struct hwt_sink_ops write;
	struct hwt_function_cache functions;
	struct hwt_source_summarizer *source; /* owned; NULL without `has_inline` */
	struct hwt_map watchers;	      /* for hwt_watchers_of() */
	struct hwt_resolution resolution;

	/*
	 * After a branch and then a run, a thread's innermost frame is that of the running
	 * function, whatever its stack was before. Only then can a summary begin.
	 */
	enum {
		HWT_AWAITING_BRANCH,
		HWT_AWAITING_RUN,
		HWT_SUMMARIZING,
	} phase;
	uint64_t on_cpu_until; /* the thread is known not to be switched out before this time */

	struct hwt_call_summary summary;
	uint64_t first_address; /* `next_address` when the summary began */
	size_t node;		/* of the function that is running */
	struct hwt_summary_node nodes[HWT_SUMMARY_NODES];
	struct hwt_summary_call calls[HWT_SUMMARY_CALLS];
	struct hwt_summary_frame frames[HWT_SUMMARY_FRAMES];

	/*
	 * By depth: the code that last ran there, where a return or a jump most likely leads. So
	 * the function cache mostly gets entries, and a large program's fit in it.
	 */
	struct hwt_cached_function recent[HWT_SUMMARY_FRAMES + 2];

	/* By hash of parent and function. A stale or lost entry only costs a duplicate node. */
	uint16_t children[4 * HWT_SUMMARY_NODES];
};

/* NULL if memory ran out. */
struct hwt_summarizer *hwt_summarizer_create(const struct hwt_summarizer_options *options);
void hwt_summarizer_destroy(struct hwt_summarizer *s);

/* Reads what a summarizer wrote, as hwt_event_read() does. */
HWT_INLINE const struct hwt_origin *hwt_stack_event_read(struct hwt_event_reader *reader,
							 struct hwt_stack_event *item)
{
	item->summary = NULL;
	if ((uint8_t)*reader->next != HWT_TAG_CALL_SUMMARY)
		return hwt_event_read(reader, &item->event);
	item->summary = (const void *)(reader->next + 1);
	reader->next = hwt_summary_end(item->summary);
	return NULL;
}

/* Sets the ordered callbacks of a sink whose state starts with a pointer to a summarizer. */
void hwt_summarizer_attach(struct hwt_sink_ops *ops, bool has_inline);
