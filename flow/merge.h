/*
 * Decodes some of the segments into a sink, and merges the streams' output by time. Ties go by
 * stream, and then by position in the stream.
 */
#pragma once

#include "flow/collector.h"
#include "flow/pool.h"

/* All is borrowed. */
struct hwt_merge_setup {
	struct hwt_pool_setup pool;
	const struct hwt_selection *selection;
	const struct hwt_sink_ops *ops;
	void *states; /* the sink's, one for each worker; or NULL */
	size_t state_size;

	/*
	 * One of these says which gaps only prolong an earlier one. The collector is kept up to
	 * date. The index serves where segments are left out in the middle of a stream.
	 */
	struct hwt_collector *collector;
	const struct hwt_index *index;
};

/* A zeroed one is at its end. */
struct hwt_merge {
	struct hwt_merge_setup setup;
	struct hwt_pool *pool;
	HWT_VEC(struct hwt_merge_head) heap; /* earliest first */
	bool has_taken;			     /* so the heap's first entry is out of date */
};

/* Spans that follow one another in one segment. */
struct hwt_merge_output {
	struct hwt_cursor bytes;
	size_t segment;
	const struct hwt_output_span *spans;
	size_t span_count;
};

enum hwt_status hwt_merge_init(struct hwt_merge *merge, const struct hwt_merge_setup *setup,
			       struct hwt_error *err);
void hwt_merge_fini(struct hwt_merge *merge);

/*
 * Finds the earliest span that has not been taken. At the end that is NULL, and the sink has then
 * been given all its counts.
 */
enum hwt_status hwt_merge_peek(struct hwt_merge *merge, const struct hwt_output_span **span,
			       struct hwt_error *err);

/*
 * Takes that span, and those after it while no other stream is earlier and their stamps do not
 * exceed `last_stamp`. They stay valid until the next peek.
 */
struct hwt_merge_output hwt_merge_take(struct hwt_merge *merge, uint64_t last_stamp);
