/*
 * The state for decoding one PSB period of Intel PT, which is the trace from one PSB packet to the
 * next. The fast engine and the libipt engine share it, and the functions here.
 */
#pragma once

#include "decoders/intel-pt/clock.h"
#include "decoders/intel-pt/cycles.h"
#include "decoders/intel-pt/hw_events.h"
#include "decoders/intel-pt/sync.h"
#include "decoders/walker.h"

/* A call to the next instruction only fetches its address, and the hardware ignores it. */
static inline bool hwt_pt_pushes_return(const struct hwt_insn *direct)
{
	return direct->exit == HWT_EXIT_CALL && direct->displacement;
}

/* Outside 64-bit mode, a branch's target wraps around at 32 bits. */
static inline uint64_t hwt_pt_wrap(uint64_t ip, enum hwt_mode mode)
{
	return mode == HWT_MODE_X86_64 ? ip : (uint32_t)ip;
}

/* The return stack and the last IP start afresh at a PSB, so periods are decoded one by one. */
struct hwt_pt_period {
	struct hwt_walker *walker;
	struct hwt_pt_reader reader;
	struct hwt_pt_clock clock;
	struct hwt_pt_cycles cycles;
	struct hwt_pt_hw_events hw_events;

	/*
	 * In kernel trace: the time of the next context switch or change of code in the side-band,
	 * and the first packet from that time on.
	 */
	struct hwt_pt_change {
		uint64_t time;
		const uint8_t *at;
	} change;
	struct hwt_pt_sync next; /* the next PSB, whose IP this period must reach; may be invalid */
};

/*
 * An engine follows the flow from `ip`, after hwt_pt_enter(), through any stops and restarts of
 * tracing. It returns when it reaches the next PSB's IP, reports a gap, or meets an overflow or a
 * bad packet. The reader is left before the first step that it has not handled.
 */
void hwt_pt_follow_fast(struct hwt_pt_period *period, uint64_t ip);
enum hwt_status hwt_pt_follow_libipt(struct hwt_pt_period *period, uint64_t ip,
				     struct hwt_error *err);

/* Sets the walker's time to that of the packet at `at`, and gives it the cycles up to there. */
static inline void hwt_pt_set_time(struct hwt_pt_period *period, const uint8_t *at)
{
	if (hwt_unlikely(period->hw_events.packets.at < at))
		hwt_pt_hw_events_report(&period->hw_events, at);
	hwt_walker_set_time(period->walker, hwt_pt_clock_at(&period->clock, at), at);
	hwt_pt_cycles_catch_up(&period->cycles, at);
}

/* Like hwt_pt_set_time(), but leaves the time unless it is wanted and may have changed. */
static inline void hwt_pt_update_time(struct hwt_pt_period *period, const uint8_t *at)
{
	if (period->walker->wants_times &&
	    (hwt_pt_clock_is_behind(&period->clock, at) || period->hw_events.packets.at < at))
		hwt_pt_set_time(period, at);
	else
		hwt_pt_cycles_catch_up(&period->cycles, at);
}

/*
 * The trace names `ip` at `at`, and may be in another thread, mode or machine now. False if there
 * is no code.
 */
bool hwt_pt_enter(struct hwt_pt_period *period, const uint8_t *at, uint64_t ip);

/* Looks up the thread and its code again, as the packet at `at` takes the flow to `ip`. */
void hwt_pt_locate(struct hwt_pt_period *period, const uint8_t *at, uint64_t ip);

/*
 * Call this before a branch that needs a TIP. Kernel trace does not stop for a context switch or an
 * mmap, so such a change takes effect at the first of these branches after its time, or else on
 * leaving the kernel.
 */
static inline void hwt_pt_apply_sideband(struct hwt_pt_period *period, const uint8_t *at,
					 uint64_t ip, bool is_far)
{
	if (hwt_unlikely(at >= period->change.at || is_far))
		hwt_pt_locate(period, at, ip);
}

/* A transaction began or ended at `ip`. */
void hwt_pt_transaction(struct hwt_pt_period *period, const uint8_t *at, uint64_t ip);

/* Reports an INTERRUPT step, once the flow has reached its source. */
void hwt_pt_interrupt(struct hwt_pt_period *period, const struct hwt_pt_step *step);

/* Once the period has no more steps: whether the flow goes on to the next PSB's IP. */
bool hwt_pt_flows_into_next(const struct hwt_pt_period *period);

/* It does not, and so ends at `ip`. */
void hwt_pt_end_of_data(struct hwt_pt_period *period, uint64_t ip);

static inline void hwt_pt_update_tx(struct hwt_pt_period *period)
{
	period->walker->in_tx = period->reader.in_tx ? HWT_BRANCH_IN_TX : 0;
}
