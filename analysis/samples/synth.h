/* Synthesizes the samples that perf's itrace letters ask for. The caller pulls them in order. */
#pragma once

#include "analysis/samples/itrace.h"
#include "analysis/samples/thread_stack.h"
#include "flow/cursor.h"

/* A zeroed one is ready for hwt_synth_init(). */
struct hwt_synth {
	struct hwt_flow *flow;		 /* borrowed */
	const struct hwt_itrace *itrace; /* borrowed */
	struct hwt_flow_cursor *cursor;
	struct hwt_thread_stacks stacks;
	HWT_VEC(struct hwt_synth_thread) threads;
	HWT_VEC(uint64_t) core_ratios; /* by stream */
	uint64_t to_skip, made;

	/* What hwt_synth_next() found. Of a run, `event` holds what is left after the sample. */
	struct hwt_flow_event event;
	struct hwt_sample sample;
	struct hwt_ipc branch_ipc; /* if `event` is a branch */

	/*
	 * An instruction's cycle count comes after it, so the next event may have been read
	 * already.
	 */
	bool has_next;
	struct hwt_flow_event next;
	struct hwt_origin origin; /* of `event`, while that is so */
};

enum hwt_status hwt_synth_init(struct hwt_synth *synth, struct hwt_flow *flow,
			       const struct hwt_itrace *itrace, struct hwt_error *err);
void hwt_synth_fini(struct hwt_synth *synth);

/*
 * Moves to the next wanted branch, gap, side-band event or sample, or to the end. If the event is
 * a run or a hardware event, `synth->sample` is the sample that was made of it.
 */
enum hwt_status hwt_synth_next(struct hwt_synth *synth, struct hwt_error *err);
