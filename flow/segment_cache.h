/*
 * Decodes single segments on demand, on the caller's thread, and keeps the events of the last few
 * of each stream. This is what lets a cursor move backwards, since trace only decodes forwards.
 *
 * A segment's events can be far larger than memory. They are kept in chunks, and past a limit the
 * oldest chunks move to a temporary file.
 */
#pragma once

#include <sys/queue.h>

#include "flow/encoding.h"
#include "flow/flow.h"
#include "flow/spill.h"

#define HWT_CACHED_SEGMENTS_PER_STREAM 4

/* What is remembered of a segment even after its events have been dropped. */
struct hwt_segment_info {
	bool is_known;	 /* it has been decoded or scanned, so the next three are set */
	bool has_events; /* that are selected */
	struct hwt_span_times latest;	     /* the greatest among its spans */
	struct hwt_span_times latest_before; /* the same in the stream's earlier known segments */
	bool continues_gap;		     /* it is known to open with a gap that began earlier */
	struct hwt_segment_result *result;   /* owned, without output; NULL if never cached */
};

/* One span of a segment. Its bytes are valid until the next call that takes the cache. */
struct hwt_cached_span {
	struct hwt_span_times times; /* the greatest in the segment, up to and with this span */
	struct hwt_cursor bytes;     /* see flow/encoding.h */
};

/* Set `flow`, `selection`, `ops` and `spill.lock`, and zero the rest. */
struct hwt_segment_cache {
	struct hwt_event_writer writer;
	struct hwt_flow *flow;		       /* borrowed */
	const struct hwt_selection *selection; /* borrowed */
	struct hwt_sink_ops ops;	       /* of an event writer */
	struct hwt_spill spill;

	HWT_VEC(struct hwt_segment_info) infos;	   /* by segment */
	HWT_VEC(struct hwt_cached_stream) streams; /* by index */
	TAILQ_HEAD(, hwt_cached_chunk) resident;   /* the chunks in memory, oldest first */
	size_t resident_bytes;
	bool is_scanned;
};

enum hwt_status hwt_segment_cache_init(struct hwt_segment_cache *cache, struct hwt_error *err);
void hwt_segment_cache_fini(struct hwt_segment_cache *cache);

/* Makes every segment known, in one pass on all workers, which also makes the flow's summary. */
enum hwt_status hwt_segment_cache_scan(struct hwt_segment_cache *cache, struct hwt_error *err);

/* Without a scan: makes the flow's summary of the segments that have been cached so far. */
enum hwt_status hwt_segment_cache_summarize(struct hwt_segment_cache *cache, struct hwt_error *err);

/* The functions below decode the segment if it is not in the cache. */

enum hwt_status hwt_segment_cache_count(struct hwt_segment_cache *cache, size_t segment,
					size_t *span_count, struct hwt_error *err);

/* `number` must be less than that count. */
enum hwt_status hwt_segment_cache_span(struct hwt_segment_cache *cache, size_t segment,
				       size_t number, struct hwt_cached_span *span,
				       struct hwt_error *err);

/* How many selected instructions the segment has before a span. */
enum hwt_status hwt_segment_cache_instructions(struct hwt_segment_cache *cache, size_t segment,
					       size_t number, uint64_t *instructions,
					       struct hwt_error *err);
