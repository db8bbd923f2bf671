/*
 * Merges the streams by time, as flow/merge.h does, but can also move backwards and seek. It stands
 * between two spans, and decodes only the segments around that point.
 *
 * Where a stream's clock runs backwards, the forward merge keeps the stream in its own order. That
 * is the same as sorting each span by the greatest time in its stream so far, which gives an order
 * that can be walked in both directions.
 */
#pragma once

#include "flow/segment_cache.h"

enum hwt_direction {
	HWT_BACKWARD,
	HWT_FORWARD
};

struct hwt_span_ref {
	size_t segment;
	size_t number; /* among the segment's spans */
};

/* A span next to the point where the merge stands. */
struct hwt_adjacent_span {
	bool exists;
	struct hwt_span_ref ref;
	struct hwt_span_times times; /* the greatest in its stream, up to and with it */
};

/* Prepare `cache` as its header says, and zero the rest. It starts before the first span. */
struct hwt_seekable_merge {
	struct hwt_segment_cache cache;
	HWT_VEC(struct hwt_stream_position) streams; /* those that have segments, in order */
};

enum hwt_status hwt_seekable_merge_init(struct hwt_seekable_merge *merge, struct hwt_error *err);
void hwt_seekable_merge_fini(struct hwt_seekable_merge *merge);

/* Finds the span on one side. Behind, `times` is the greatest of all streams. */
enum hwt_status hwt_seekable_merge_peek(struct hwt_seekable_merge *merge,
					enum hwt_direction direction,
					struct hwt_adjacent_span *span, struct hwt_error *err);

/* Moves past the span on one side, which must be `ref`. */
void hwt_seekable_merge_step(struct hwt_seekable_merge *merge, enum hwt_direction direction,
			     struct hwt_span_ref ref);

/* Moves to the start or to the end. */
void hwt_seekable_merge_seek_edge(struct hwt_seekable_merge *merge, enum hwt_direction direction);

/* These two scan the recording if that has not been done. */

/* Moves to just before a span. */
enum hwt_status hwt_seekable_merge_seek(struct hwt_seekable_merge *merge, struct hwt_span_ref ref,
					struct hwt_error *err);

/* Moves to just before the first span at `time` or later, or else to the end. */
enum hwt_status hwt_seekable_merge_seek_time(struct hwt_seekable_merge *merge, uint64_t time,
					     struct hwt_error *err);
