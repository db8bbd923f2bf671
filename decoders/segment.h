/* A segment is the unit of decoding: a stretch of one stream that a worker can decode alone. */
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
	uint64_t stamp;		 /* it ran no later */
	int tid;		 /* HWT_NONE if that is not known */
	struct hwt_space *space; /* with its code; NULL if that is not known */
};

/* Empty where the trace and its time say enough. Otherwise the first is at position 0. */
struct hwt_attributions {
	HWT_VEC(struct hwt_attribution) list;
};

/*
 * A segment starts at a sync point, or at the start of a fragment. Its worker reads past the sync
 * point at `own_size` up to that one's anchor, and reports all that happens at the anchor itself.
 * The next worker starts silently from there, so a cut leaves no mark on the output.
 */
struct hwt_segment {
	const struct hwt_stream *stream;
	const struct hwt_fragment *fragment;
	const struct hwt_attributions *attributions; /* may be NULL */
	uint64_t position;			     /* of the first byte, in the fragment */
	struct hwt_cursor bytes;
	size_t own_size;
	bool is_first, is_last; /* in the fragment */
};

/* Output that has one place in the merge of streams. */
struct hwt_piece {
	uint64_t order, stamp;
	size_t end; /* in the yield's output */
};

struct hwt_totals {
	uint64_t instructions, branches;
	uint64_t bytes[HWT_ENGINE_AUTO]; /* decoded by each engine */
	uint64_t pathless_instructions;	 /* that ran, but no one knows where */
	uint64_t hw_events;
	uint64_t unsynced_bytes; /* at the start of snapshots, before any sync point */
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

/* What decoding one segment gave. */
struct hwt_segment_result {
	struct hwt_buffer output;
	HWT_VEC(struct hwt_piece) pieces;
	HWT_VEC(struct hwt_gap) gaps;
	HWT_VEC(uint64_t) threads; /* the keys of those that ran, possibly repeated */
	struct hwt_totals totals;
	uint64_t first_time; /* of the first code that ran; UINT64_MAX if none did */

	/*
	 * If the segment opens with a gap, that is the first gap and, if the sink prints it, the
	 * first piece. Only the ordered stage can tell whether it touches the previous segment's.
	 */
	struct hwt_gap_state opening, closing;
	bool opening_gap_printed;

	/* Ranges at the edges are left for the ordered stage to join. Without a first, the last is
	 * all. */
	struct hwt_range first_range, last_range;
	bool has_first_range;
};

/* Empties it, but keeps its memory. */
void hwt_segment_result_clear(struct hwt_segment_result *result);
void hwt_segment_result_fini(struct hwt_segment_result *result);

struct hwt_walker;

/* One protocol. To add one, fill in this table and name it in flow/plan.c. */
struct hwt_protocol_ops {
	/* How far the first sync point is; all that is left if there is none. */
	size_t (*find_sync)(struct hwt_cursor bytes);

	/*
	 * Given the bytes from a sync point on: how many of them the previous segment needs in
	 * order to finish, or 0 if the stream cannot be cut there.
	 */
	size_t (*overlap)(struct hwt_cursor bytes, const struct hwt_stream *stream);

	/* The first time that a segment's trace tells; 0 if it tells none. */
	uint64_t (*first_ticks)(const struct hwt_metadata *metadata,
				const struct hwt_segment *segment);

	enum hwt_status (*decode)(struct hwt_walker *walker, const struct hwt_segment *segment,
				  enum hwt_engine engine, struct hwt_error *err);
};

/* No sync pattern is longer than this. */
#define HWT_LONGEST_SYNC 16
