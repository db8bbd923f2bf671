/* Writes every call of every thread as a slice on a timeline, for a viewer such as Perfetto. */
#pragma once

#include "flow/aggregator.h"

struct hwt_track {
	uint64_t number; /* from 1 */
	int pid, tid;
	const char *name;
};

struct hwt_slice {
	const struct hwt_track *track;
	uint64_t name; /* its number */
	uint64_t start, end;
	const struct hwt_cost *cost; /* NULL unless it is a call that did not simply run */
	bool is_cut;		     /* a call whose start or end is not in sight */
};

/* What a format keeps. A zeroed one is ready. */
struct hwt_timeline_state {
	struct hwt_buffer spellings;
	HWT_VEC(size_t) ends; /* of each name's */

	/* The start of the last slice's text, which the next is likely to share. */
	struct hwt_buffer opening;
	uint64_t opening_track, opening_time;
};

/*
 * A file format. Slices come in the order in which they end. Names are numbered from 1, and each is
 * defined before its first use.
 */
struct hwt_timeline_format {
	void (*start)(struct hwt_buffer *out);
	void (*name)(struct hwt_timeline_state *state, uint64_t number, const char *text,
		     struct hwt_buffer *out);
	void (*track)(const struct hwt_track *track, struct hwt_buffer *out);
	void (*slice)(struct hwt_timeline_state *state, const struct hwt_slice *slice,
		      struct hwt_buffer *out);
	/* An instant event. `payload` may be NULL. */
	void (*mark)(const struct hwt_track *track, uint64_t time, const char *text,
		     const uint64_t *payload, struct hwt_buffer *out);
	void (*finish)(const char *remark, uint64_t first_time, struct hwt_buffer *out);
};

extern const struct hwt_timeline_format hwt_perfetto_format, hwt_chrome_format;

/* Calls shorter than `shortest` are left out. Those already under way at a --time are kept. */
enum hwt_status hwt_write_timeline(struct hwt_flow *flow, const struct hwt_timeline_format *format,
				   uint64_t shortest, struct hwt_output *out,
				   struct hwt_error *err);
