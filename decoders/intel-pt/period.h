/* Inside the Intel PT decoder: one sync period, and what its two engines share. */
#pragma once

#include "decoders/intel-pt/clock.h"
#include "decoders/intel-pt/hw_events.h"
#include "decoders/intel-pt/step.h"
#include "decoders/walker.h"

/* Stale code can form a loop of direct branches, which needs no trace. Real chains are short. */
#define HWT_PT_MOST_DIRECT_BRANCHES 4096

static inline bool hwt_pt_needs_no_packet(enum hwt_exit exit)
{
	return exit == HWT_EXIT_JUMP || exit == HWT_EXIT_CALL || exit == HWT_EXIT_WAYPOINT ||
	       exit == HWT_EXIT_NONE;
}

/* A call to the next instruction only fetches its address, and the hardware ignores it. */
static inline bool hwt_pt_pushes_return(const struct hwt_insn *direct)
{
	return direct->exit == HWT_EXIT_CALL && direct->displacement;
}

/* Return stack, last IP and clock all start afresh at a PSB, so periods are decoded one by one. */
struct hwt_pt_period {
	struct hwt_walker *walker;
	struct hwt_pt_reader reader;
	struct hwt_pt_clock clock;
	struct hwt_pt_hw_events hw_events;

	/* In kernel trace: when another thread or other code is next due, and the first packet
	 * after. */
	struct hwt_pt_change {
		uint64_t time;
		const uint8_t *at;
	} change;
	struct hwt_pt_sync next; /* where this period's flow must arrive; invalid if nowhere */
};

/*
 * An engine follows the flow from `ip`, where the walker has entered, through any stops and
 * restarts of tracing. It returns when it has arrived at the next sync point, or has reported a
 * gap, or meets an overflow or a bad packet. The reader is left before the first step not dealt
 * with.
 */
enum hwt_pt_outcome {
	HWT_PT_FOLLOWED,
	HWT_PT_BEYOND_ENGINE, /* the next step needs the library */
	HWT_PT_NO_MEMORY,
};

enum hwt_pt_outcome hwt_pt_follow_fast(struct hwt_pt_period *period, uint64_t ip);

/* Steps that complete before `resume_at`, if that is not NULL, are followed in silence. */
enum hwt_pt_outcome hwt_pt_follow_libipt(struct hwt_pt_period *period, uint64_t ip,
					 const uint8_t *resume_at);

/* Sets the walker's time to that of the packet at `at`. */
static inline void hwt_pt_set_time(struct hwt_pt_period *period, const uint8_t *at)
{
	if (hwt_unlikely(period->hw_events.packets.at < at))
		hwt_pt_hw_events_report(&period->hw_events, at);
	hwt_walker_set_time(period->walker, hwt_pt_clock_at(&period->clock, at), at);
}

/* The same before a branch, where it can mostly be left out. */
static inline void hwt_pt_date_branch(struct hwt_pt_period *period, const uint8_t *at)
{
	if (period->walker->timed &&
	    (hwt_pt_clock_is_behind(&period->clock, at) || period->hw_events.packets.at < at))
		hwt_pt_set_time(period, at);
}

/* The trace names `ip` at `at`, and may be in another thread now. False if there is no code. */
bool hwt_pt_enter(struct hwt_pt_period *period, const uint8_t *at, uint64_t ip);

/* Looks up the thread and its code again, as the packet at `at` takes the flow to `ip`. */
void hwt_pt_relocate(struct hwt_pt_period *period, const uint8_t *at, uint64_t ip);

/*
 * Before a branch that needs a TIP. Kernel trace does not stop for a context switch or an mmap, so
 * such a change takes effect at the first of these after its time, or else on leaving the kernel.
 */
static inline void hwt_pt_note_changes(struct hwt_pt_period *period, const uint8_t *at, uint64_t ip,
				       bool is_far)
{
	if (hwt_unlikely(at >= period->change.at || is_far))
		hwt_pt_relocate(period, at, ip);
}

/* Erratum SKL014: whether a direct branch to `ip` ends the trace, with no word of where it went. */
bool hwt_pt_leaves_filter(struct hwt_pt_period *period, uint64_t ip);

/* Erratum BDM64: whether `step` is an abort that the flow at `ip` cannot lead to. */
bool hwt_pt_is_stray_abort(struct hwt_pt_period *period, const struct hwt_pt_step *step,
			   uint64_t ip);

/* A transaction began or ended at `ip`. */
void hwt_pt_transaction(struct hwt_pt_period *period, const uint8_t *at, uint64_t ip);

/* Reports an INTERRUPT step, once the flow has reached its source. */
void hwt_pt_interrupt(struct hwt_pt_period *period, const struct hwt_pt_step *step);

/* The period has no more steps, and no anchor to run to. */
void hwt_pt_run_dry(struct hwt_pt_period *period, uint64_t ip);

static inline void hwt_pt_update_tx(struct hwt_pt_period *period)
{
	period->walker->in_tx = period->reader.in_tx ? HWT_BRANCH_IN_TX : 0;
}
