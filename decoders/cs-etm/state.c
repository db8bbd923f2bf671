#include "decoders/cs-etm/state.h"

static void update_muting(struct hwt_etm_state *state)
{
	state->walker->muted = state->at < state->span.resume_at ||
			       (!state->span.report_first_anchor && !state->anchored_sync);
}

void hwt_etm_state_init(struct hwt_etm_state *state, struct hwt_walker *walker,
			struct hwt_etm_span span)
{
	const struct hwt_etm_cpu *cpu = walker->segment->stream->etm;
	struct hwt_cursor packets = { .at = span.start, .end = walker->segment->bytes.end };

	*state = (struct hwt_etm_state){
		.walker = walker,
		.cpu = cpu,
		.span = span,
		.at = span.start,
		.next_attribution = hwt_next_attribution(walker->segment, span.start),
		.context.tid = HWT_NONE,
		.mode = hwt_etm_a64_mode(cpu),
		.has_return_stack = cpu->config & HWT_TRCCONFIGR_RETURN_STACK,
	};
	hwt_etm_clock_start(&state->clock, cpu, packets);
	walker->running = false;
	update_muting(state);
}

void hwt_etm_at_packet(struct hwt_etm_state *state, const uint8_t *at)
{
	state->at = at;
	if (hwt_unlikely(state->walker->muted))
		update_muting(state);
	if (hwt_unlikely(at >= state->next_attribution)) {
		state->next_attribution = hwt_next_attribution(state->walker->segment, at);
		hwt_etm_locate(state);
	}
}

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

void hwt_etm_locate(struct hwt_etm_state *state)
{
	bool ring_names_thread = state->walker->segment->stream->tid != HWT_NONE;

	hwt_etm_set_time(state, state->at);
	hwt_walker_locate(state->walker, ring_names_thread ? HWT_NONE : state->context.tid,
			  state->context.is_64_bit ? state->mode : HWT_MODE_T32,
			  state->position == HWT_ETM_AT_IP ? state->ip : 0);
}

static bool enter(struct hwt_etm_state *state)
{
	hwt_etm_locate(state);
	if (hwt_walker_enter(state->walker, state->ip))
		return true;
	hwt_etm_lose_position(state);
	return false;
}

/* A trace of user space still names the kernel's exception vector, though none of it is traced. */
static bool is_outside_trace(const struct hwt_etm_state *state)
{
	return state->walker->metadata->user_only && state->context.level > 0;
}

/* From here on the state depends on nothing before the sync point, so a worker can start here. */
static void anchor_if_due(struct hwt_etm_state *state)
{
	if (!state->awaiting_anchor || !state->has_fresh_address || !state->has_fresh_context)
		return;
	if (is_outside_trace(state)) {
		hwt_walker_stop(state->walker, 0, state->ip, 0);
		hwt_etm_locate(state);
	} else {
		enter(state);
	}
	state->returns.count = 0;
	state->awaiting_anchor = false;
	state->anchored_sync = state->sync;
	state->done = state->sync >= state->span.stop;
	update_muting(state);
}

void hwt_etm_trace_info(struct hwt_etm_state *state, const uint8_t *sync)
{
	state->sync = sync;
	state->awaiting_anchor = true;
	state->has_fresh_address = state->has_fresh_context = false;

	/* The trace unit has emptied its stack, but a return may have just popped it. */
	state->returns.count =
		(unsigned)hwt_min(state->returns.count, state->position == HWT_ETM_AFTER_INDIRECT);
	if (!state->walker->timed)
		hwt_etm_clock_skip_to(&state->clock, state->at);
}

void hwt_etm_reach_target(struct hwt_etm_state *state, uint64_t target)
{
	hwt_etm_update_time(state, state->at);
	hwt_walker_branch(state->walker, state->branch.flags, state->branch.from, target);
	if (state->has_return_stack && state->branch.return_address)
		hwt_etm_push_return(state, state->branch.return_address);
	state->position = HWT_ETM_AT_IP;
	state->ip = target;
}

static bool pop_target(struct hwt_etm_state *state)
{
	uint64_t target;

	if (!hwt_return_stack_pop(&state->returns, &target))
		return false;
	hwt_etm_reach_target(state, target);
	return true;
}

static void stop(struct hwt_etm_state *state)
{
	if (state->position == HWT_ETM_AT_IP)
		hwt_walker_stop(state->walker, 0, state->ip, 0);
	else
		hwt_walker_stop(state->walker, state->branch.flags, state->branch.from, 0);
	state->has_fresh_address = false;
	hwt_etm_lose_position(state);
}

void hwt_etm_trace_on(struct hwt_etm_state *state)
{
	if (state->position == HWT_ETM_AFTER_INDIRECT)
		pop_target(state);
	stop(state);
}

/* The return stack is not used here: the address packet may simply have been cut off. */
void hwt_etm_end_of_data(struct hwt_etm_state *state)
{
	update_muting(state);
	stop(state);
}

void hwt_etm_context(struct hwt_etm_state *state, struct hwt_etm_context context)
{
	/* The first context after a sync point lacks an ID only if the unit now gives none. */
	if (context.tid == HWT_NONE && (state->has_fresh_context || !state->awaiting_anchor))
		context.tid = state->context.tid;

	/* What the kernel did, such as an mmap or a patch of its own code, shows on leaving it. */
	bool changed = context.tid != state->context.tid || context.level != state->context.level ||
		       context.is_64_bit != state->context.is_64_bit;

	if (state->cpu->is_guest && context.has_vmid) {
		changed |= context.vmid != state->walker->generation;
		state->walker->generation = context.vmid;
	}
	state->context = context;
	state->has_fresh_context = true;
	if (changed && state->walker->running)
		hwt_etm_locate(state);
	anchor_if_due(state);
}

void hwt_etm_address(struct hwt_etm_state *state, uint64_t address, struct hwt_etm_context context)
{
	bool is_handler = state->position == HWT_ETM_AFTER_EXCEPTION;

	if (state->walker->running && state->position != HWT_ETM_AT_IP)
		hwt_etm_reach_target(state, address);
	else if (state->walker->running && address != state->ip)
		hwt_etm_gap(state, HWT_GAP_DISAGREEMENT, 0);
	state->position = HWT_ETM_AT_IP;
	state->ip = address;
	if (is_handler && state->walker->running)
		hwt_etm_locate(state); /* the kernel interrupts every CPU after patching itself */
	state->has_fresh_address = true;
	if (context.present)
		hwt_etm_context(state, context);
	else
		anchor_if_due(state);
}

void hwt_etm_implied_address(struct hwt_etm_state *state, uint64_t address,
			     struct hwt_etm_context context)
{
	bool awaiting_anchor = state->awaiting_anchor;

	if (!state->anchored_sync && !state->span.report_first_anchor)
		return;
	state->awaiting_anchor = false;
	hwt_etm_address(state, address, context);
	state->awaiting_anchor = awaiting_anchor;
}

bool hwt_etm_resolve_ip(struct hwt_etm_state *state, bool is_atom)
{
	state->has_fresh_address = false;
	switch (state->position) {
	case HWT_ETM_AT_IP:
		if (state->context.present)
			return state->walker->running || enter(state);
		break;
	case HWT_ETM_AFTER_INDIRECT:
		if (pop_target(state))
			return true;
		state->ip = state->branch.from;
		hwt_etm_gap(state,
			    state->has_return_stack ? HWT_GAP_UNKNOWN_RETURN : HWT_GAP_DISAGREEMENT,
			    0);
		return false;
	case HWT_ETM_AFTER_DIRECT:
		return true;
	case HWT_ETM_AFTER_EXCEPTION:
	case HWT_ETM_UNKNOWN_IP:
		break;
	}

	const struct hwt_walker *walker = state->walker;
	bool opens_snapshot = walker->segment->fragment->starts_anywhere &&
			      walker->segment->is_first &&
			      walker->sink.result->closing.kind == HWT_NOTHING_YET;

	if ((is_atom || walker->running) && walker->sink.result->closing.kind != HWT_IN_GAP &&
	    !opens_snapshot)
		hwt_etm_gap(state, HWT_GAP_NO_SYNC, 0);
	hwt_etm_lose_position(state);
	return false;
}

void hwt_etm_await_target(struct hwt_etm_state *state, enum hwt_etm_position position,
			  unsigned flags, uint64_t from, uint64_t end)
{
	state->position = position;
	state->branch.flags = flags;
	state->branch.from = from;
	state->branch.return_address = flags & HWT_BRANCH_CALL ? end : 0;
}

/* The flags of the instruction before `address`, if that asks for an exception as SVC does. */
static unsigned call_before(struct hwt_etm_state *state, uint64_t address, uint64_t *from)
{
	struct hwt_graph *graph = &state->walker->graph;
	struct hwt_insn insn;

	*from = address - (graph->mode == HWT_MODE_T32 ? 2 : 4);
	if (!state->context.is_64_bit)
		return HWT_BRANCH | HWT_BRANCH_CALL | HWT_BRANCH_SYSCALL;

	struct hwt_cursor code = hwt_graph_code(graph, *from);
	return hwt_insn_next(&code, graph->mode, &insn) && insn.exit == HWT_EXIT_NONE ? insn.flags
										      : 0;
}

void hwt_etm_exception(struct hwt_etm_state *state, unsigned type, uint64_t address)
{
	struct hwt_walker *walker = state->walker;
	uint64_t from = address;
	bool is_call = hwt_etm_is_call(state->cpu, type) && address != HWT_TAIL_CHAIN;
	unsigned flags = is_call ? call_before(state, address, &from) : 0;

	hwt_etm_update_time(state, state->at);
	if (flags)
		hwt_walker_count_taken(walker);
	else
		from = address;
	if (state->cpu->is_guest &&
	    type == hwt_etm_halt_type(state->cpu->profile == HWT_PROFILE_M)) {
		hwt_walker_stop(walker, 0, address, 0);
		hwt_etm_lose_position(state);
	} else if (walker->metadata->user_only) {
		hwt_walker_stop(walker, flags ? flags : HWT_BRANCH_ASYNC, from, 0);
		state->position = HWT_ETM_UNKNOWN_IP;
	} else {
		hwt_etm_await_target(state, HWT_ETM_AFTER_EXCEPTION,
				     flags ? flags : HWT_BRANCH_HW_INTERRUPT, from, 0);
	}
}

void hwt_etm_exception_return(struct hwt_etm_state *state)
{
	if (state->position == HWT_ETM_AFTER_INDIRECT)
		state->branch.flags = HWT_BRANCH | HWT_BRANCH_RETURN | HWT_BRANCH_INTERRUPT;
}

void hwt_etm_hw_event(struct hwt_etm_state *state, enum hwt_hw_event_kind kind, uint64_t value)
{
	bool has_address = kind != HWT_HW_EVENT_PTWRITE && state->position == HWT_ETM_AT_IP;

	hwt_etm_update_time(state, state->at);
	hwt_walker_hw_event(
		state->walker,
		(struct hwt_hw_event){
			kind, false, { .address = has_address ? state->ip : 0 }, value });
}
