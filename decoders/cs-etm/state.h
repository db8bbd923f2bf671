/*
 * The state of an ETMv4 or ETE decoder between packets: the IP and its instruction set, the
 * context, the return stack and any branch that awaits its target. Both engines keep it up to date
 * through elements.h, and differ only in who follows the atoms through the code.
 */
#pragma once

#include "decoders/cs-etm/anchor.h"
#include "decoders/cs-etm/clock.h"
#include "decoders/cs-etm/cycles.h"
#include "decoders/return_stack.h"
#include "decoders/walker.h"

enum hwt_etm_position {
	HWT_ETM_UNKNOWN_IP,
	HWT_ETM_AT_IP,
	HWT_ETM_AFTER_INDIRECT,	 /* the target is the next address, or else on the return stack */
	HWT_ETM_AFTER_EXCEPTION, /* the next address is the handler's */
};

/* Functions take addresses as the trace gives them, with HWT_ETM_THUMB, unless they say not. */
struct hwt_etm_state {
	struct hwt_walker *walker;
	const struct hwt_etm_cpu *cpu;
	struct hwt_etm_clock clock;
	struct hwt_etm_cycles cycles;
	const uint8_t *at;		 /* the current packet */
	const uint8_t *next_attribution; /* where the trace's thread next changes */

	enum hwt_etm_position position;
	uint64_t ip;
	uint64_t thumb; /* HWT_ETM_THUMB or 0, which `ip` does not include */
	struct {
		unsigned flags;
		uint64_t from, return_address;
	} branch; /* the one that awaits its target */
	struct {
		bool is_open;
		uint64_t insns;
	} q; /* a Q element that awaits its address */
	struct hwt_etm_context context;
	bool has_return_stack;
	struct hwt_return_stack returns;

	struct hwt_etm_anchor_search anchor;
	bool done; /* the next segment's anchor has been reached */
};

/* For the walker's segment, whose first A-Sync is at `start`. */
void hwt_etm_state_init(struct hwt_etm_state *state, struct hwt_walker *walker,
			const uint8_t *start);

/* Looks up the thread and its code again. */
void hwt_etm_locate(struct hwt_etm_state *state);

/* The two parts of an address packet. Other packets can imply them. */
void hwt_etm_address(struct hwt_etm_state *state, uint64_t address, struct hwt_etm_context context);
void hwt_etm_context(struct hwt_etm_state *state, struct hwt_etm_context context);

/* `trace_info` is the packet whose anchor has been reached. */
void hwt_etm_anchor(struct hwt_etm_state *state, const uint8_t *trace_info);

/* Before a P0 element. True if execution is known to be at `ip`. */
bool hwt_etm_resolve_ip(struct hwt_etm_state *state, bool is_atom);

/* A branch was taken, and has been counted. `from` and `end`, which is after it, are plain. */
void hwt_etm_await_target(struct hwt_etm_state *state, enum hwt_etm_position position,
			  unsigned flags, uint64_t from, uint64_t end);
void hwt_etm_reach_target(struct hwt_etm_state *state, uint64_t target);

/* Lets an indirect branch reach its target, if that is on the return stack. */
bool hwt_etm_pop_target(struct hwt_etm_state *state);

/* The target of a direct branch or BLX that ends at the plain address `end`. */
uint64_t hwt_etm_direct_target(const struct hwt_etm_state *state, const struct hwt_insn *insn,
			       uint64_t end);

/* Tracing ends, or will go on at an address that does not follow from this one. */
void hwt_etm_stop(struct hwt_etm_state *state);

/* After a gap has been reported: waits for the next address. */
void hwt_etm_lose_position(struct hwt_etm_state *state);
void hwt_etm_gap(struct hwt_etm_state *state, enum hwt_gap_cause cause, uint64_t bytes);

/* A gap because the trace does not fit the block, or because there is no code there. */
void hwt_etm_stuck(struct hwt_etm_state *state, struct hwt_block_ref ref);

/*
 * Whether an atom may say "not taken" of this instruction. If it does of any other, the code is not
 * what ran. Neoverse N1 says it even of a branch to the next instruction.
 */
static inline bool hwt_etm_may_fall_through(const struct hwt_insn *insn)
{
	return insn->exit == HWT_EXIT_CONDITIONAL || insn->exit == HWT_EXIT_WAYPOINT ||
	       insn->can_be_skipped || (hwt_exit_is_direct(insn->exit) && !insn->displacement);
}

/* An indirect branch that is no exception return, and so stays in its context. */
static inline bool hwt_etm_is_near_indirect(enum hwt_exit exit)
{
	return hwt_exit_is_indirect(exit) && exit != HWT_EXIT_FAR;
}

/* The mode in which this unit traces an instruction set. */
static inline enum hwt_mode hwt_etm_mode(const struct hwt_etm_cpu *cpu, enum hwt_mode set)
{
	bool traces_waits = hwt_field(cpu->idr2, 31, 1) &&
			    (cpu->kind == HWT_ETM_ETE || hwt_field(cpu->idr1, 4, 4) >= 3);

	return hwt_mode_with_waits(cpu->profile == HWT_PROFILE_M ? HWT_MODE_T32_M : set,
				   traces_waits);
}

/* No trace unit keeps more than 15 returns, and OpenCSD must not be asked for more than 16. */
#define HWT_ETM_RETURN_STACK_DEPTH 16

static inline void hwt_etm_push_return(struct hwt_etm_state *state, uint64_t address)
{
	hwt_return_stack_push(&state->returns, address);
	state->returns.count = (unsigned)hwt_min(state->returns.count, HWT_ETM_RETURN_STACK_DEPTH);
}

/* Gives the walker the cycle counts that belong to packets before `end`. */
static inline void hwt_etm_add_cycles(struct hwt_etm_state *state, const uint8_t *end)
{
	for (; hwt_unlikely(state->cycles.at < end); hwt_etm_cycles_next(&state->cycles))
		hwt_walker_add_cycles(state->walker, state->cycles.count);
}

static inline void hwt_etm_set_time(struct hwt_etm_state *state, const uint8_t *at)
{
	hwt_walker_set_time(state->walker, hwt_etm_clock_at(&state->clock, at), at);
}

/* Like hwt_etm_set_time(), but does nothing unless times are wanted and may have changed. */
static inline void hwt_etm_update_time(struct hwt_etm_state *state, const uint8_t *at)
{
	if (state->walker->wants_times && hwt_etm_clock_is_behind(&state->clock, at))
		hwt_etm_set_time(state, at);
}
