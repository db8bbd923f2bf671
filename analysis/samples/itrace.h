/* Parses perf's --itrace letters, which say what samples to synthesize from the trace. */
#pragma once

#include "input/recording.h"

enum hwt_period_unit {
	HWT_PERIOD_NONE, /* no samples of instructions or cycles */
	HWT_PERIOD_DEFAULT,
	HWT_PERIOD_INSTRUCTIONS,
	HWT_PERIOD_TICKS,
	HWT_PERIOD_NANOSECONDS,
};

struct hwt_itrace {
	unsigned kinds;	    /* branches that have any of these flags */
	unsigned hw_events; /* a set of enum hwt_hw_event_kind */
	bool gaps, timeless;
	enum hwt_period_unit unit;
	uint64_t period; /* of both kinds, as in perf */
	bool samples_instructions, samples_cycles;
	bool wants_ipc;			    /* for each branch and sample */
	unsigned stack_depth, branch_count; /* for each instruction sample; 0 for none */
	unsigned added_stack_depth, added_branch_count; /* the same for each recorded sample */
	uint64_t skip;
};

enum hwt_status hwt_itrace_parse(struct hwt_itrace *itrace, const char *letters,
				 struct hwt_error *err);

/* Converts the period to instructions or the recording's unit of time. May add notes. */
enum hwt_status hwt_itrace_fit(struct hwt_itrace *itrace, struct hwt_recording *recording,
			       struct hwt_error *err);

/* Fails if the trace has no cycle counts for `what`, and notes if they are the emulator's. */
enum hwt_status hwt_itrace_check_cycles(struct hwt_recording *recording, const char *what,
					struct hwt_error *err);

/* Whether a sample depends on those before it, so that they must be made one by one. */
static inline bool hwt_itrace_needs_order(const struct hwt_itrace *itrace)
{
	return itrace->unit || itrace->hw_events || itrace->skip || itrace->wants_ipc;
}

static inline bool hwt_itrace_adds_to_samples(const struct hwt_itrace *itrace)
{
	return itrace->added_stack_depth || itrace->added_branch_count;
}

static inline bool hwt_itrace_needs_flow(const struct hwt_itrace *itrace)
{
	return itrace->unit || itrace->kinds || hwt_itrace_adds_to_samples(itrace);
}
