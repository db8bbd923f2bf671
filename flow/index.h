/*
 * The index says where each thread's instructions lie, so that one segment can be decoded without
 * those before it. flow/indexing.h builds it.
 *
 * A position is a thread and the number of one of its instructions, from 0. Numbers count the whole
 * recording whatever the selection, and do not depend on the workers or on the size of segments.
 */
#pragma once

#include "decoders/segment.h"
#include "flow/threads.h"

struct hwt_position {
	size_t thread; /* numbered in the order of their first instructions */
	uint64_t instruction;
};

/*
 * Instructions of one thread that follow one another in one segment. A thread can leave a stream
 * and come back many times in the span of a segment, and then has a slice for each visit.
 */
struct hwt_index_slice {
	struct hwt_position start;
	uint64_t count;
	size_t segment;		 /* an index into the plan */
	uint64_t segment_offset; /* how many of the segment's instructions come before it */
	uint64_t thread_offset;	 /* how many of those are the same thread's */
};

struct hwt_index_segment {
	uint64_t first_time, last_time; /* of its instructions */
	uint64_t instructions;

	uint32_t first_slice, slice_count; /* in `by_segment` */
	bool continues_gap;		   /* it opens with a gap that prolongs an earlier one */
};

struct hwt_index_thread {
	HWT_VEC(struct hwt_index_slice) slices; /* in order */
	uint64_t instructions;
};

/* A thread was on the CPU in a segment, though it may have run nothing there. */
struct hwt_index_presence {
	uint64_t thread_key;
	size_t segment;
};

/* A zeroed one is empty. */
struct hwt_index {
	HWT_VEC(struct hwt_index_segment) segments; /* as in the plan, which gives their streams */
	struct hwt_threads numbers;		    /* may have more, which ran no instruction */
	HWT_VEC(struct hwt_index_thread) threads;
	HWT_VEC(struct hwt_index_slice *) by_segment;
	HWT_VEC(struct hwt_index_presence) presences; /* by key, then segment */
};

void hwt_index_fini(struct hwt_index *index);

/* The slice that starts at `position` and ends with the one that holds it. False if none does. */
bool hwt_index_locate(const struct hwt_index *index, struct hwt_position position,
		      struct hwt_index_slice *slice);

/* The position of the instruction that has `offset` others before it in the segment. */
struct hwt_position hwt_index_position(const struct hwt_index *index, size_t segment,
				       uint64_t offset);

bool hwt_index_is_present(const struct hwt_index *index, uint64_t thread_key, size_t segment);

/* The part of one thread's range of instructions that lies in one segment. */
struct hwt_index_range {
	size_t segment;
	uint64_t thread_offset, count;	      /* among that thread's instructions there */
	uint64_t segment_offset, segment_end; /* among all, so others may lie between these */
};

struct hwt_index_ranges {
	HWT_VEC(struct hwt_index_range) list; /* by segment */
};

/* Lists the parts of the `count` instructions from `start` on, or of as many as there are. */
enum hwt_status hwt_index_split_range(const struct hwt_index *index, struct hwt_position start,
				      uint64_t count, struct hwt_index_ranges *ranges,
				      struct hwt_error *err);

/* ---- For building it. `segments` must first have its full size. ---- */

/* Adds instructions, in the order of the merge. */
enum hwt_status hwt_index_add_instructions(struct hwt_index *index, size_t segment,
					   const struct hwt_origin *origin, uint64_t count,
					   struct hwt_error *err);
enum hwt_status hwt_index_add_result(struct hwt_index *index, size_t segment,
				     const struct hwt_segment_result *result, bool continues_gap,
				     struct hwt_error *err);
enum hwt_status hwt_index_finish(struct hwt_index *index, struct hwt_error *err);
