/*
 * The state of an ETMv4 or ETE decoder between packets: the IP, the context, the return stack and
 * any branch that awaits its target. The fast engine and the OpenCSD engine both update it through
 * the functions here; they differ in who reads the packets and the code.
 *
 * The anchor of a sync point is where both an address and a context have followed it. From there on
 * the state depends on nothing earlier, so decoding can start or change engines.
 */
#pragma once

#include "decoders/cs-etm/clock.h"
#include "decoders/return_stack.h"
#include "decoders/walker.h"

enum hwt_etm_position {
	HWT_ETM_UNKNOWN_IP,
	HWT_ETM_AT_IP,
	HWT_ETM_AFTER_INDIRECT,	 /* the target is the next address, or else on the return stack */
	HWT_ETM_AFTER_DIRECT,	 /* in AArch32, where only OpenCSD can work out the target */
	HWT_ETM_AFTER_EXCEPTION, /* the next address is the handler's */
};

/* The part of a segment that one engine is to decode. */
struct hwt_etm_span {
	const uint8_t *start; /* an A-Sync */
	const uint8_t *stop;  /* decoding ends at the first anchor whose sync is not before this */
	const uint8_t *resume_at; /* what comes before this has been reported */
	bool report_first_anchor; /* false if whoever came before has done that */
};

struct hwt_etm_state {
	struct hwt_walker *walker;
	const struct hwt_etm_cpu *cpu;
	struct hwt_etm_span span;
	struct hwt_etm_clock clock;
	const uint8_t *at;		 /* the current packet */
	const uint8_t *next_attribution; /* where the trace's thread next changes */

	enum hwt_etm_position position;
	uint64_t ip;
	struct {
		unsigned flags;
		uint64_t from, return_address;
	} branch; /* the one that awaits its target */
	struct hwt_etm_context context;
	enum hwt_mode mode;
	bool has_return_stack;
	struct hwt_return_stack returns;

	/* The latest sync point, and the latest whose anchor has been reached. */
	const uint8_t *sync, *anchored_sync;
	bool awaiting_anchor, has_fresh_address, has_fresh_context;
	bool done;
};

void hwt_etm_state_init(struct hwt_etm_state *state, struct hwt_walker *walker,
			struct hwt_etm_span span);

/* An engine calls this for each packet, and then whichever of the following applies. */
void hwt_etm_at_packet(struct hwt_etm_state *state, const uint8_t *at);

/* `sync` is the A-Sync before the Trace Info. */
void hwt_etm_trace_info(struct hwt_etm_state *state, const uint8_t *sync);
void hwt_etm_trace_on(struct hwt_etm_state *state);
void hwt_etm_address(struct hwt_etm_state *state, uint64_t address, struct hwt_etm_context context);
void hwt_etm_context(struct hwt_etm_state *state, struct hwt_etm_context context);
void hwt_etm_end_of_data(struct hwt_etm_state *state);

/* An address that some other packet or element implies. It never counts as an anchor. */
void hwt_etm_implied_address(struct hwt_etm_state *state, uint64_t address,
			     struct hwt_etm_context context);

/* Before an atom or exception. True if execution is known to be at `ip`, or AFTER_DIRECT. */
bool hwt_etm_resolve_ip(struct hwt_etm_state *state, bool is_atom);

/* A branch was taken, and has been counted. `end` is the address after it. */
void hwt_etm_await_target(struct hwt_etm_state *state, enum hwt_etm_position position,
			  unsigned flags, uint64_t from, uint64_t end);
void hwt_etm_reach_target(struct hwt_etm_state *state, uint64_t target);

/* The instructions before `address` have been dealt with. */
void hwt_etm_exception(struct hwt_etm_state *state, unsigned type, uint64_t address);

/* Marks the open branch as an exception return, which on M-profile any indirect branch can be. */
void hwt_etm_exception_return(struct hwt_etm_state *state);

void hwt_etm_hw_event(struct hwt_etm_state *state, enum hwt_hw_event_kind kind, uint64_t value);

/* Looks up the thread and its code again. */
void hwt_etm_locate(struct hwt_etm_state *state);

/* After a gap has been reported: waits for the next address. */
void hwt_etm_lose_position(struct hwt_etm_state *state);
void hwt_etm_gap(struct hwt_etm_state *state, enum hwt_gap_cause cause, uint64_t bytes);

/*
 * Whether an atom may say "not taken" of this A64 instruction. If it does of any other, the code is
 * not what ran. Neoverse N1 says it even of a branch to the next instruction.
 */
static inline bool hwt_etm_may_fall_through(const struct hwt_insn *insn)
{
	return insn->exit == HWT_EXIT_CONDITIONAL || insn->exit == HWT_EXIT_WAYPOINT ||
	       (hwt_exit_is_direct(insn->exit) && !insn->displacement);
}

static inline enum hwt_mode hwt_etm_a64_mode(const struct hwt_etm_cpu *cpu)
{
	bool traces_waits = hwt_field(cpu->idr2, 31, 1) &&
			    (cpu->kind == HWT_ETM_ETE || hwt_field(cpu->idr1, 4, 4) >= 3);

	return traces_waits ? HWT_MODE_A64_WFX : HWT_MODE_A64;
}

/* No trace unit keeps more than 15 returns, and OpenCSD must not be asked for more than 16. */
#define HWT_ETM_RETURN_STACK_DEPTH 16

static inline void hwt_etm_push_return(struct hwt_etm_state *state, uint64_t address)
{
	hwt_return_stack_push(&state->returns, address);
	state->returns.count = (unsigned)hwt_min(state->returns.count, HWT_ETM_RETURN_STACK_DEPTH);
}

static inline void hwt_etm_set_time(struct hwt_etm_state *state, const uint8_t *at)
{
	hwt_walker_set_time(state->walker, hwt_etm_clock_at(&state->clock, at), at);
}

/* Like hwt_etm_set_time(), but does nothing unless times are wanted and may have changed. */
static inline void hwt_etm_update_time(struct hwt_etm_state *state, const uint8_t *at)
{
	if (state->walker->timed && hwt_etm_clock_is_behind(&state->clock, at))
		hwt_etm_set_time(state, at);
}

/* ---- The engines. Each decodes `state->span`. ---- */

/* False if it met a packet that only OpenCSD can decode, which is then at `state->at`. */
bool hwt_etm_follow_fast(struct hwt_etm_state *state);
enum hwt_status hwt_etm_follow_opencsd(struct hwt_etm_state *state, struct hwt_error *err);
