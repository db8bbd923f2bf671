/*
 * A survey gives random access to each thread's instructions together with its call stack, which a
 * cursor cannot do. One pass (flow/survey/surveying.h) notes where each thread's instructions lie,
 * its gaps, and checkpoints of its stack. Any instruction is then one segment's decoding away: see
 * flow/survey/excerpt.h and flow/survey/scan.h.
 *
 * Instructions are numbered within their thread, as in flow/index.h.
 */
#pragma once

#include "flow/flow.h"
#include "flow/survey/returns.h"

#define HWT_SEGMENT_SIZE_FOR_SURVEYS HWT_KIB(64)

#define HWT_NO_INSTRUCTION UINT64_MAX

/* Instructions of one thread that follow one another in one segment. */
struct hwt_slice {
	uint64_t first, end;
	size_t thread, segment;
	uint64_t segment_offset;	/* how many of the segment's instructions come before it */
	uint64_t serial;		/* among all slices, in the order of the merge */
	uint64_t first_time, last_time; /* raised where need be, so that a thread's never go back */
	uint64_t least_stamp, greatest_stamp;
};

/* The stack as it is when an instruction is about to run. */
struct hwt_checkpoint {
	uint64_t instruction;
	const struct hwt_return *returns;
};

/* Why flow is missing. */
struct hwt_missing_flow {
	enum {
		HWT_MISSING_IN_GAP,
		HWT_MISSING_IN_PAUSE,	 /* or on a CPU that is not traced */
		HWT_MISSING_UNEXPLAINED, /* the trace resumes elsewhere, as between snapshots */
	} kind;
	const struct hwt_stream *stream; /* of the gap */
	struct hwt_gap gap;
	struct hwt_sideband_event pause;
};

struct hwt_surveyed_gap {
	uint64_t instruction; /* the first one after it */
	const struct hwt_missing_flow *why;
};

/* A thread for as long as it runs one program. After an exec, its numbers go on in another. */
struct hwt_surveyed_thread {
	struct hwt_origin origin; /* of its last instruction */
	size_t number;		  /* in the survey's `numbers` */
	uint64_t first, end;	  /* of the selected instructions; equal if there are none */
	HWT_VEC(struct hwt_slice) slices;
	HWT_VEC(struct hwt_surveyed_gap) gaps;
	uint64_t sigreturn; /* where a signal's handler returned to; 0 if none did */

	/* The stack is known from the first of these on, and before `known_until`. */
	HWT_VEC(struct hwt_checkpoint) checkpoints;
	uint64_t known_until;

	/*
	 * Where it last stopped at the survey's `fault_address`, if it did: the next instruction
	 * that it ran, or HWT_NO_INSTRUCTION. The stack is NULL if it was not kept.
	 */
	struct hwt_checkpoint fault;
};

/* Set the first four members, and zero the rest. */
struct hwt_survey {
	struct hwt_flow *flow;	/* borrowed. Its selection must not be by CPU */
	uint64_t fault_address; /* an instruction that did not finish, and so has no number */
	size_t most_gaps;

	/*
	 * Coroutines and interrupts can need more checkpoints than fit in memory. Past this many
	 * bytes only those around one instruction are kept, and the others take another pass.
	 */
	size_t stack_memory;

	HWT_VEC(struct hwt_surveyed_thread) threads;
	struct hwt_threads numbers;
	struct hwt_arena reasons, returns;

	/* So far. Each frees the stacks of the one before, and moves nothing else. */
	unsigned passes;
};

#define HWT_MOST_SURVEYED_GAPS 2000000
#define HWT_SURVEY_STACK_MEMORY HWT_MIB(40)

void hwt_survey_fini(struct hwt_survey *survey);

static inline bool hwt_survey_knows_stack(const struct hwt_surveyed_thread *thread,
					  uint64_t instruction)
{
	return thread->checkpoints.count && thread->checkpoints.items->instruction <= instruction &&
	       instruction < thread->known_until;
}

/* The thread must have the instruction. */
static inline const struct hwt_slice *hwt_slice_of(const struct hwt_surveyed_thread *thread,
						   uint64_t instruction)
{
	return &thread->slices.items[hwt_vec_rank(&thread->slices, first, instruction) - 1];
}
