/*
 * A segment is the part of one trace stream between two sync points, which a worker thread can
 * decode without what came before. This header has a segment's input, and its result.
 */
#pragma once

#include "decoders/events.h"

enum hwt_engine {
	HWT_ENGINE_FAST,
	HWT_ENGINE_REFERENCE,
	HWT_ENGINE_AUTO,
};

/* Whose trace it is from `position` in its fragment on: see flow/attribute.h. */
struct hwt_attribution {
	uint64_t position;
	uint64_t stamp;		 /* an upper bound on when it ran */
	int tid;		 /* HWT_NONE if that is not known */
	struct hwt_space *space; /* with its code; NULL if that is not known */
};

/* Empty where the trace and its time say enough. Otherwise the first is at position 0. */
struct hwt_attributions {
	HWT_VEC(struct hwt_attribution) list;
};

/*
 * A segment starts at a sync point, or at the start of a fragment. A decoder cannot start at the
 * sync point itself, only at the first address after it. So each worker reads past `own_size` up to
 * that address, and the next reports nothing before it. The output is then as if it were not split.
 */
struct hwt_segment {
	const struct hwt_stream *stream;
	const struct hwt_fragment *fragment;
	const struct hwt_attributions *attributions; /* may be NULL */
	uint64_t position;			     /* of the first byte, in the fragment */
	struct hwt_cursor bytes;
	size_t own_size;
	size_t number;		/* among all those of the recording */
	bool is_first, is_last; /* in the fragment */
};

/* When a span of output happened, by each of the clocks that sort it. */
struct hwt_span_times {
	uint64_t order;	      /* streams are merged by this: the time, or failing that the stamp */
	uint64_t time, stamp; /* as in struct hwt_origin */
};

static inline struct hwt_span_times hwt_span_times_max(struct hwt_span_times a,
						       struct hwt_span_times b)
{
	return (struct hwt_span_times){ hwt_max(a.order, b.order), hwt_max(a.time, b.time),
					hwt_max(a.stamp, b.stamp) };
}

/* A span is the output between two steps of the clock. Streams are merged span by span. */
struct hwt_output_span {
	struct hwt_span_times times;
	size_t end; /* in the data */
};

/* What a sink wrote for a segment, or one chunk of that. A zeroed one is empty. */
struct hwt_segment_output {
	struct hwt_buffer data;
	HWT_VEC(struct hwt_output_span) spans;

	/*
	 * A gap that opens the segment may only prolong one that the previous segment ended in. The
	 * worker cannot know, so the gap has a span to itself, which can be dropped later.
	 */
	size_t opening_gap; /* one more than that span's index; 0 if there is none */
	int opening_tid;
};

static inline size_t hwt_segment_output_size(const struct hwt_segment_output *output)
{
	return output->data.size + output->spans.count * sizeof(*output->spans.items);
}

void hwt_segment_output_clear(struct hwt_segment_output *output);
void hwt_segment_output_fini(struct hwt_segment_output *output);
void hwt_segment_output_drop_opening_gap(struct hwt_segment_output *output);

/* Fills an empty `copy`, with no room to spare. False if memory ran out. */
bool hwt_segment_output_copy(struct hwt_segment_output *copy,
			     const struct hwt_segment_output *output);

struct hwt_totals {
	uint64_t instructions, branches;
	uint64_t bytes[HWT_ENGINE_AUTO]; /* decoded by each engine */
	uint64_t pathless_instructions;	 /* that ran, but no one knows where */
	uint64_t hw_events;
	uint64_t unsynced_bytes; /* at the start of snapshots, before any sync point */
	bool has_guest;		 /* a virtual machine ran */
	bool has_fault;		 /* an ETM named one */
};

/* Whether the last thing that happened was a gap, and in which thread. */
struct hwt_gap_state {
	enum {
		HWT_NOTHING_YET,
		HWT_FLOWING,
		HWT_IN_GAP
	} kind;
	int tid;
};

static inline bool hwt_gap_state_is_in_gap(struct hwt_gap_state state, int tid)
{
	return state.kind == HWT_IN_GAP && state.tid == tid;
}

/* A segment's gaps with one cause, in one image. */
struct hwt_gap_total {
	struct hwt_gap first; /* but `bytes` is their sum */
	uint64_t opened;      /* how many did not touch the gap before them */
};

/* What decoding one segment gave. A zeroed one is ready. */
struct hwt_segment_result {
	struct hwt_segment_output output;

	/* If set, this is called whenever the output reaches the limit, and must leave it empty. */
	void (*take_chunk)(struct hwt_segment_result *result);
	size_t chunk_limit;

	HWT_VEC(struct hwt_gap_total) gaps; /* in the order met */
	HWT_VEC(uint64_t) threads;	    /* the keys of those that ran, possibly repeated */
	HWT_VEC(struct hwt_departure) departures; /* the last end of trace in each thread's turn */
	struct hwt_totals totals;
	uint64_t first_time; /* of the first code that ran; UINT64_MAX if none did */
	struct hwt_gap_state opening, closing;

	/* Ranges that may go on in the segments before and after. Without a first, there is one. */
	struct hwt_range first_range, last_range;
	bool has_first_range;
};

/* Empties it, but keeps its memory. */
void hwt_segment_result_clear(struct hwt_segment_result *result);
void hwt_segment_result_fini(struct hwt_segment_result *result);

/* False if memory ran out. */
bool hwt_segment_result_add_gap(struct hwt_segment_result *result, const struct hwt_gap *gap);

struct hwt_walker;

/* One protocol. To add one, fill in this table and name it in flow/plan.c. */
struct hwt_protocol_ops {
	/* How far the first sync point is; all that is left if there is none. */
	size_t (*find_sync)(struct hwt_cursor bytes);

	/*
	 * Given the bytes from a sync point on: how many of them the previous segment needs in
	 * order to finish, or 0 if the stream cannot be split there.
	 */
	size_t (*overlap)(struct hwt_cursor bytes, const struct hwt_stream *stream);

	/* The segment's first timestamp; 0 if it has none. */
	uint64_t (*first_ticks)(const struct hwt_metadata *metadata,
				const struct hwt_segment *segment);

	enum hwt_status (*decode)(struct hwt_walker *walker, const struct hwt_segment *segment,
				  enum hwt_engine engine, struct hwt_error *err);
};

/* No sync pattern is longer than this. */
#define HWT_LONGEST_SYNC 16
