#include "decoders/cs-etm/elements.h"

#include "decoders/cs-etm/faults.h"
#include "decoders/walker_step.h"

static const struct hwt_etm_context no_context;

/* ---- Exceptions ---- */

/* M-profile can interrupt a wide instruction half way, and then gives the address of its middle. */
static bool run_part(struct hwt_etm_state *state, struct hwt_block_ref ref, uint64_t *address)
{
	if (*address == hwt_block_start(ref))
		return true;
	if (*address >= hwt_block_end(ref))
		return false;
	if (hwt_walker_run_until(state->walker, ref, *address))
		return true;
	*address -= 2;
	return state->cpu->profile == HWT_PROFILE_M &&
	       hwt_walker_run_until(state->walker, ref, *address);
}

/* Runs until the instruction at `address` is next. Any branch on the way would have had an atom. */
static bool run_to(struct hwt_etm_state *state, uint64_t address)
{
	struct hwt_walker *walker = state->walker;
	struct hwt_block_ref ref = hwt_graph_find(&walker->graph, state->ip);

	while (address >= hwt_block_end(ref) && ref.block->last.exit == HWT_EXIT_NONE)
		ref = hwt_walker_step(walker, ref, false, walker->timed);
	if (address < state->ip || !run_part(state, ref, &address)) {
		hwt_etm_stuck(state, ref);
		return false;
	}
	state->ip = address;
	return true;
}

/* The flags of the instruction before the IP, if that asks for an exception as SVC does; else 0. */
static unsigned call_before(struct hwt_etm_state *state, uint64_t *from)
{
	struct hwt_graph *graph = &state->walker->graph;

	for (unsigned size = state->thumb ? 2 : 4; size <= 4; size += 2) {
		struct hwt_cursor code = hwt_graph_code(graph, state->ip - size);
		struct hwt_insn insn;

		if (hwt_insn_next(&code, graph->mode, &insn) && insn.size == size &&
		    insn.exit == HWT_EXIT_NONE && insn.flags) {
			*from = state->ip - size;
			return insn.flags;
		}
	}
	return 0;
}

/* The exception is taken with the IP as its return address. */
static void enter_handler(struct hwt_etm_state *state, unsigned type)
{
	const unsigned lazy_fp_push = 0x19;
	struct hwt_walker *walker = state->walker;
	bool is_m_profile = state->cpu->profile == HWT_PROFILE_M;
	uint64_t from = state->ip;
	unsigned flags = hwt_etm_is_call(state->cpu, type) ? call_before(state, &from) : 0;

	if (is_m_profile && type == lazy_fp_push)
		return; /* the PE saves registers by itself, and goes on where it was */
	hwt_etm_update_time(state, state->at);
	hwt_walker_fault(walker, hwt_etm_fault(state->cpu, type), from);
	if (flags)
		hwt_walker_count_taken(walker);
	if (state->cpu->is_guest && type == hwt_etm_halt_type(is_m_profile)) {
		hwt_etm_stop(state);
	} else if (walker->metadata->user_only) {
		hwt_walker_stop(walker, flags ? flags : HWT_BRANCH_ASYNC, from, 0);
		state->position = HWT_ETM_UNKNOWN_IP;
	} else {
		hwt_etm_await_target(state, HWT_ETM_AFTER_EXCEPTION,
				     flags ? flags : HWT_BRANCH_HW_INTERRUPT, from, 0);
	}
}

/*
 * No instruction runs before such an exception. It takes the place of an exception return, or of
 * another exception whose handler has not begun.
 */
static void on_tail_chain(struct hwt_etm_state *state, unsigned type)
{
	if (state->position == HWT_ETM_AFTER_INDIRECT)
		hwt_etm_reach_target(state, HWT_TAIL_CHAIN | HWT_ETM_THUMB);
	if (state->position == HWT_ETM_AT_IP && hwt_etm_resolve_ip(state, false))
		enter_handler(state, type);
}

/* The trace does not say how far the code ran, so it ends at what is known. */
static void break_off(struct hwt_etm_state *state)
{
	hwt_etm_pop_target(state);
	hwt_etm_stop(state);
}

static void on_exception(struct hwt_etm_state *state, const struct hwt_etm_packet *packet)
{
	uint64_t address = packet->address & ~HWT_ETM_THUMB;

	if (!packet->has_address) { /* a reset, above all */
		break_off(state);
		state->walker->in_tx = 0;
		return;
	}
	if (state->cpu->profile == HWT_PROFILE_M && address == HWT_TAIL_CHAIN) {
		on_tail_chain(state, (unsigned)packet->value);
		return;
	}
	if (packet->at_target)
		hwt_etm_address(state, packet->address, packet->context);
	else if (packet->context.present)
		hwt_etm_context(state, packet->context);
	if (hwt_etm_resolve_ip(state, false) && run_to(state, address))
		enter_handler(state, (unsigned)packet->value);
}

/* On M-profile any indirect branch can be a return, by the value that it loads. */
static void mark_return(struct hwt_etm_state *state, unsigned flags)
{
	if (state->position == HWT_ETM_AFTER_INDIRECT)
		state->branch.flags = HWT_BRANCH | HWT_BRANCH_RETURN | flags;
}

/* ---- Source addresses: a P0 instruction is taken, and none on the way to it ---- */

static bool is_source(struct hwt_block_ref ref, uint64_t address)
{
	return ref.block->last.exit < HWT_EXIT_NONE && hwt_block_last(ref) == address;
}

static bool can_fall_to(struct hwt_graph *graph, struct hwt_block_ref ref, uint64_t address)
{
	while (hwt_block_end(ref) <= address && (ref.block->last.exit == HWT_EXIT_NONE ||
						 hwt_etm_may_fall_through(&ref.block->last)))
		ref = hwt_graph_link(graph, ref, false);
	return is_source(ref, address);
}

/*
 * Runs up to the block that the source ends, if the code allows that. The instruction set cannot
 * change on the way, so the packet's is not used; Arm's simulator gives T32 for A32.
 */
static bool fall_to(struct hwt_etm_state *state, uint64_t source)
{
	struct hwt_walker *walker = state->walker;
	struct hwt_block_ref ref = hwt_graph_find(&walker->graph, state->ip);
	uint64_t address = source & ~HWT_ETM_THUMB;

	if (!can_fall_to(&walker->graph, ref, address)) {
		hwt_etm_stuck(state, ref);
		return false;
	}
	hwt_etm_update_time(state, state->at);
	while (!is_source(ref, address))
		ref = hwt_walker_step(walker, ref, false, walker->timed);
	state->ip = hwt_block_start(ref);
	return true;
}

/* True if an atom for the source is due. After a gap, the flow is found again at the source. */
static bool on_source_address(struct hwt_etm_state *state, uint64_t source)
{
	if (hwt_etm_resolve_ip(state, true) && fall_to(state, source))
		return true;
	hwt_etm_address(state, source, no_context);
	if (!state->context.present)
		return false;
	hwt_etm_locate(state);

	struct hwt_block_ref ref = hwt_graph_find(&state->walker->graph, state->ip);
	if (is_source(ref, state->ip))
		return true;
	hwt_etm_stuck(state, ref);
	return false;
}

/* ---- Q elements: some instructions ran, and the next address says where they led ---- */

static bool is_branch(const struct hwt_insn *insn)
{
	return insn->exit < HWT_EXIT_WAYPOINT;
}

/* Runs the instructions if only the last can be a branch, since then there is just one path. */
static bool run_straight(struct hwt_etm_state *state, uint64_t insns, uint64_t target)
{
	struct hwt_graph *graph = &state->walker->graph;
	struct hwt_cursor code = hwt_graph_code(graph, state->ip);
	struct hwt_insn last = { .exit = HWT_EXIT_NONE };
	uint64_t end = state->ip;

	for (uint64_t i = 0; i < insns; i++, end += last.size) {
		if (is_branch(&last) || !hwt_insn_next(&code, graph->mode, &last))
			return false;
	}

	bool taken =
		target != (end | state->thumb) ||
		(is_branch(&last) && last.exit != HWT_EXIT_CONDITIONAL && !last.can_be_skipped);
	if (taken && !hwt_exit_is_indirect(last.exit) &&
	    (!is_branch(&last) || target != hwt_etm_direct_target(state, &last, end)))
		return false;
	hwt_etm_update_time(state, state->at);
	hwt_walker_run(state->walker, state->ip, end - state->ip, insns, taken);
	state->ip = end;
	if (taken)
		hwt_etm_await_target(state, HWT_ETM_AFTER_INDIRECT, last.flags, end - last.size, 0);
	return true;
}

/* `target` is the packet with the address, or NULL if none came. */
static void close_q(struct hwt_etm_state *state, const struct hwt_etm_packet *target)
{
	bool knows_start = state->position == HWT_ETM_AT_IP;

	state->q.is_open = false;
	state->returns.count = 0;
	if (knows_start && target && state->q.insns &&
	    run_straight(state, state->q.insns, target->address))
		return;
	hwt_walker_pathless(state->walker, knows_start ? state->ip : 0, state->q.insns);
	hwt_etm_lose_position(state);
}

static void on_q(struct hwt_etm_state *state, const struct hwt_etm_packet *packet)
{
	hwt_etm_resolve_ip(state, false);
	state->q.is_open = true;
	state->q.insns = packet->value;
	if (packet->has_address) {
		close_q(state, packet);
		hwt_etm_address(state, packet->address, no_context);
	}
}

/* ---- Transactions and instrumentation ---- */

static void report_event(struct hwt_etm_state *state, enum hwt_hw_event_kind kind, uint64_t value)
{
	bool has_address = kind != HWT_HW_EVENT_PTWRITE && state->position == HWT_ETM_AT_IP;

	hwt_etm_update_time(state, state->at);
	hwt_walker_hw_event(
		state->walker,
		(struct hwt_hw_event){
			kind, false, { .address = has_address ? state->ip : 0 }, value });
}

static void on_transaction(struct hwt_etm_state *state, enum hwt_hw_event_kind kind)
{
	state->walker->in_tx = kind == HWT_HW_EVENT_TX_BEGIN ? HWT_BRANCH_IN_TX : 0;
	report_event(state, kind, 0);
}

/* The next address is where the failure is dealt with. */
static void on_transaction_failure(struct hwt_etm_state *state)
{
	if (!hwt_etm_pop_target(state) && state->position != HWT_ETM_AT_IP)
		hwt_etm_stop(state);
	on_transaction(state, HWT_HW_EVENT_TX_ABORT);
	if (state->walker->running)
		hwt_etm_await_target(state, HWT_ETM_AFTER_EXCEPTION,
				     HWT_BRANCH | HWT_BRANCH_TX_ABORT, state->ip, 0);
	else
		hwt_etm_lose_position(state);
}

/* ---- All packets ---- */

static void on_trace_info(struct hwt_etm_state *state, const struct hwt_etm_packet *packet)
{
	/* The trace unit has emptied its stack, but a return may have just popped it. */
	state->returns.count =
		(unsigned)hwt_min(state->returns.count, state->position == HWT_ETM_AFTER_INDIRECT);
	state->walker->in_tx = packet->in_transaction ? HWT_BRANCH_IN_TX : 0;
	if (!state->walker->wants_times)
		hwt_etm_clock_skip_to(&state->clock, state->at);
}

static void on_unknown_packet(struct hwt_etm_state *state, const struct hwt_etm_packet *packet)
{
	hwt_walker_unknown_packet(state->walker, hwt_cursor_over(packet->at, packet->value),
				  packet->value);
	hwt_etm_lose_position(state);
}

static uint32_t apply(struct hwt_etm_state *state, const struct hwt_etm_packet *packet)
{
	const uint32_t taken = 3;

	switch (packet->kind) {
	case HWT_ETM_ATOMS:
		return packet->atoms;
	case HWT_ETM_SOURCE_ADDRESS:
		return on_source_address(state, packet->address) ? taken : 0;
	case HWT_ETM_ADDRESS:
		hwt_etm_address(state, packet->address, packet->context);
		break;
	case HWT_ETM_CONTEXT:
		hwt_etm_context(state, packet->context);
		break;
	case HWT_ETM_Q:
		on_q(state, packet);
		break;
	case HWT_ETM_EXCEPTION:
		on_exception(state, packet);
		break;
	case HWT_ETM_EXCEPTION_RETURN:
		mark_return(state, HWT_BRANCH_INTERRUPT);
		break;
	case HWT_ETM_FUNCTION_RETURN:
		mark_return(state, 0);
		break;
	case HWT_ETM_TRANSACTION_START:
		on_transaction(state, HWT_HW_EVENT_TX_BEGIN);
		break;
	case HWT_ETM_TRANSACTION_COMMIT:
		on_transaction(state, HWT_HW_EVENT_TX_COMMIT);
		break;
	case HWT_ETM_TRANSACTION_FAILURE:
		on_transaction_failure(state);
		break;
	case HWT_ETM_INSTRUMENTATION:
		report_event(state, HWT_HW_EVENT_PTWRITE, packet->value);
		break;
	case HWT_ETM_TRACE_INFO:
		on_trace_info(state, packet);
		break;
	case HWT_ETM_TRACE_ON:
		break_off(state);
		break;
	case HWT_ETM_DISCARD:
		hwt_etm_stop(state);
		break;
	case HWT_ETM_OVERFLOW:
		hwt_etm_gap(state, HWT_GAP_OVERFLOW, 0);
		break;
	case HWT_ETM_UNKNOWN:
		on_unknown_packet(state, packet);
		break;
	case HWT_ETM_BAD:
	case HWT_ETM_CUT_SHORT:
		hwt_etm_gap(state, HWT_GAP_BAD_PACKET, packet->value);
		break;
	case HWT_ETM_IRRELEVANT ... HWT_ETM_CANCEL: /* the resolver keeps these */
		break;
	}
	return 0;
}

uint32_t hwt_etm_take_packet(struct hwt_etm_state *state, const struct hwt_etm_packet *packet)
{
	state->at = packet->at;

	/* The engines give a packet of atoms its count, since that belongs to the last of them. */
	hwt_etm_add_cycles(state, packet->at + (packet->kind != HWT_ETM_ATOMS));
	if (hwt_unlikely(packet->at >= state->next_attribution)) {
		state->next_attribution = hwt_next_attribution(state->walker->segment, packet->at);
		hwt_etm_locate(state);
	}
	if (hwt_unlikely(state->q.is_open) && packet->kind != HWT_ETM_TRACE_INFO)
		close_q(state, packet->kind == HWT_ETM_ADDRESS ? packet : NULL);

	uint32_t atoms = apply(state, packet);
	const uint8_t *trace_info = hwt_etm_seek_anchor(&state->anchor, state->cpu, packet);

	if (trace_info)
		hwt_etm_anchor(state, trace_info);
	return atoms;
}

/* The return stack is not used here: an address packet may simply have been cut off. */
void hwt_etm_finish(struct hwt_etm_state *state)
{
	if (state->q.is_open)
		close_q(state, NULL);
	hwt_etm_stop(state);
}
