#include "decoders/cs-etm/state.h"

_Static_assert(HWT_ETM_UNKNOWN_CYCLES == HWT_UNKNOWN_CYCLES, "counts go to the walker as they are");

void hwt_etm_state_init(struct hwt_etm_state *state, struct hwt_walker *walker,
			const uint8_t *start)
{
	const struct hwt_etm_cpu *cpu = walker->segment->stream->etm;
	struct hwt_cursor packets = { .at = start, .end = walker->segment->bytes.end };

	*state = (struct hwt_etm_state){
		.walker = walker,
		.cpu = cpu,
		.at = start,
		.next_attribution = hwt_next_attribution(walker->segment, start),
		.context = { .present = !hwt_etm_needs_context(cpu), .tid = HWT_NONE },
		.has_return_stack = cpu->config & HWT_TRCCONFIGR_RETURN_STACK,
	};
	hwt_etm_clock_start(&state->clock, cpu, packets);
	state->cycles.at = packets.end;
	if (walker->counts_cycles)
		hwt_etm_cycles_start(&state->cycles, cpu, packets, walker->segment->is_first);
}

/* ---- Losing the flow ---- */

void hwt_etm_lose_position(struct hwt_etm_state *state)
{
	state->position = HWT_ETM_UNKNOWN_IP;
	state->returns.count = 0;
}

void hwt_etm_gap(struct hwt_etm_state *state, enum hwt_gap_cause cause, uint64_t bytes)
{
	bool has_address = cause == HWT_GAP_DISAGREEMENT || cause == HWT_GAP_UNKNOWN_RETURN;

	if (has_address && hwt_block_is_missing(hwt_graph_find(&state->walker->graph, state->ip)))
		hwt_walker_no_code(state->walker, state->ip);
	else
		hwt_walker_gap(state->walker, cause, has_address ? state->ip : 0, bytes);
	hwt_etm_lose_position(state);
}

void hwt_etm_stuck(struct hwt_etm_state *state, struct hwt_block_ref ref)
{
	hwt_walker_stuck(state->walker, ref);
	hwt_etm_lose_position(state);
}

void hwt_etm_stop(struct hwt_etm_state *state)
{
	if (state->position == HWT_ETM_AT_IP)
		hwt_walker_stop(state->walker, 0, state->ip, 0);
	else
		hwt_walker_stop(state->walker, state->branch.flags, state->branch.from, 0);
	hwt_etm_lose_position(state);
}

/* ---- The thread and its code ---- */

static enum hwt_mode current_mode(const struct hwt_etm_state *state)
{
	return hwt_etm_mode(state->cpu, state->context.is_64_bit ? HWT_MODE_A64
					: state->thumb		 ? HWT_MODE_T32
								 : HWT_MODE_A32);
}

void hwt_etm_locate(struct hwt_etm_state *state)
{
	bool ring_names_thread = state->walker->segment->stream->tid != HWT_NONE;

	hwt_etm_set_time(state, state->at);
	hwt_walker_locate(state->walker, ring_names_thread ? HWT_NONE : state->context.tid,
			  current_mode(state), state->position == HWT_ETM_AT_IP ? state->ip : 0);
}

static bool enter(struct hwt_etm_state *state)
{
	hwt_etm_locate(state);
	if (hwt_walker_enter(state->walker, state->ip))
		return true;
	hwt_etm_lose_position(state);
	return false;
}

/* Under a kernel at EL2, a guest's kernel is at EL1. EL0 is whoever's kernel returned to it. */
static bool is_guest(const struct hwt_etm_state *state, struct hwt_etm_context context)
{
	if (!state->cpu->kernel_is_at_el2 || !context.present)
		return state->walker->in_guest;
	if (context.level)
		return context.level == 1;
	return state->walker->in_guest && context.tid == state->context.tid;
}

void hwt_etm_context(struct hwt_etm_state *state, struct hwt_etm_context context)
{
	/* What the kernel did, such as an mmap or a patch of its own code, shows on leaving it. */
	bool changed = context.tid != state->context.tid || context.level != state->context.level ||
		       context.is_64_bit != state->context.is_64_bit;

	if (state->cpu->is_guest && context.has_vmid) {
		changed |= context.vmid != state->walker->generation;
		state->walker->generation = context.vmid;
	}
	hwt_walker_set_guest(state->walker, is_guest(state, context));
	state->context = context;
	if (!context.is_64_bit)
		state->ip &= UINT32_MAX;
	if (changed && state->walker->running)
		hwt_etm_locate(state);
}

/* A trace of user space still names the kernel's exception vector, though none of it is traced. */
static bool is_outside_trace(const struct hwt_etm_state *state)
{
	return state->walker->metadata->user_only && state->context.level > 0;
}

void hwt_etm_anchor(struct hwt_etm_state *state, const uint8_t *trace_info)
{
	const struct hwt_segment *segment = state->walker->segment;

	if (is_outside_trace(state)) {
		hwt_walker_stop(state->walker, 0, state->ip, 0);
		hwt_etm_locate(state);
	} else {
		enter(state);
	}
	state->returns.count = 0;
	state->walker->muted = false;
	state->done = trace_info >= segment->bytes.at + segment->own_size;
}

/* ---- Moving ---- */

static void move_to(struct hwt_etm_state *state, uint64_t address)
{
	bool changes_set = (address & HWT_ETM_THUMB) != state->thumb;

	state->position = HWT_ETM_AT_IP;
	state->ip = address & ~HWT_ETM_THUMB;
	state->thumb = address & HWT_ETM_THUMB;
	if (changes_set)
		hwt_graph_set_mode(&state->walker->graph, current_mode(state));
}

void hwt_etm_await_target(struct hwt_etm_state *state, enum hwt_etm_position position,
			  unsigned flags, uint64_t from, uint64_t end)
{
	state->position = position;
	state->branch.flags = flags;
	state->branch.from = from;
	state->branch.return_address = end && (flags & HWT_BRANCH_CALL) ? end | state->thumb : 0;
}

static void branch_to(struct hwt_etm_state *state, uint64_t target, bool to_guest)
{
	hwt_etm_update_time(state, state->at);
	hwt_walker_branch_across(state->walker, state->branch.flags, state->branch.from,
				 target & ~HWT_ETM_THUMB, to_guest);
	if (state->has_return_stack && state->branch.return_address)
		hwt_etm_push_return(state, state->branch.return_address);
}

void hwt_etm_reach_target(struct hwt_etm_state *state, uint64_t target)
{
	branch_to(state, target, state->walker->in_guest);
	move_to(state, target);
}

bool hwt_etm_pop_target(struct hwt_etm_state *state)
{
	uint64_t target;

	if (state->position != HWT_ETM_AFTER_INDIRECT ||
	    !hwt_return_stack_pop(&state->returns, &target))
		return false;
	hwt_etm_reach_target(state, target);
	return true;
}

uint64_t hwt_etm_direct_target(const struct hwt_etm_state *state, const struct hwt_insn *insn,
			       uint64_t end)
{
	if (insn->exit == HWT_EXIT_EXCHANGE)
		return hwt_exchange_target(end, insn) | (state->thumb ^ HWT_ETM_THUMB);
	return (end + (uint64_t)insn->displacement) | state->thumb;
}

void hwt_etm_address(struct hwt_etm_state *state, uint64_t address, struct hwt_etm_context context)
{
	bool is_handler = state->position == HWT_ETM_AFTER_EXCEPTION;

	if (state->walker->running && state->position != HWT_ETM_AT_IP)
		branch_to(state, address, is_guest(state, context));
	else if (state->walker->running && address != (state->ip | state->thumb))
		hwt_etm_gap(state, HWT_GAP_DISAGREEMENT, 0);
	move_to(state, address);
	if (is_handler && state->walker->running)
		hwt_etm_locate(state); /* the kernel interrupts every CPU after patching itself */
	if (context.present)
		hwt_etm_context(state, context);
}

/* A snapshot is expected to start with trace that cannot be placed. */
static bool opens_snapshot(const struct hwt_walker *walker)
{
	return walker->segment->fragment->starts_anywhere && walker->segment->is_first &&
	       walker->sink.result->closing.kind == HWT_NOTHING_YET;
}

bool hwt_etm_resolve_ip(struct hwt_etm_state *state, bool is_atom)
{
	const struct hwt_walker *walker = state->walker;

	hwt_etm_pop_target(state);
	if (state->position == HWT_ETM_AT_IP && state->context.present) {
		if (!walker->running && !enter(state))
			return false;
		if (state->thumb == hwt_mode_is_t32(walker->graph.mode))
			return true;
		hwt_etm_gap(state, HWT_GAP_BAD_PACKET,
			    0); /* the context has no such instruction set */
	} else if (state->position == HWT_ETM_AFTER_INDIRECT) {
		state->ip = state->branch.from;
		hwt_etm_gap(state,
			    state->has_return_stack ? HWT_GAP_UNKNOWN_RETURN : HWT_GAP_DISAGREEMENT,
			    0);
	} else if (state->position == HWT_ETM_AFTER_EXCEPTION) {
		hwt_etm_gap(state, HWT_GAP_BAD_PACKET, 0); /* the handler's address is missing */
	} else if ((is_atom || walker->running) &&
		   walker->sink.result->closing.kind != HWT_IN_GAP && !opens_snapshot(walker)) {
		hwt_etm_gap(state, HWT_GAP_NO_SYNC, 0);
	}
	hwt_etm_lose_position(state);
	return false;
}
