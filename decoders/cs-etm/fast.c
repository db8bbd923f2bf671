/* The fast engine for ETMv4 and ETE: A64 or a guest's Thumb, with or without a return stack. */
#include "decoders/cs-etm/paths.h"
#include "decoders/walker_step.h"

struct engine {
	struct hwt_etm_state *state;
	struct hwt_walker *walker;
	struct hwt_etm_reader reader;
};

/*
 * Functions that return bool give false to leave the fast loop: at a gap, or at a branch whose
 * target is not known yet. `e->state` then says which.
 */

static bool stuck(struct engine *e, struct hwt_block_ref ref)
{
	hwt_walker_stuck(e->walker, ref);
	hwt_etm_lose_position(e->state);
	return false;
}

/* Handles an atom whose block ends in neither a taken branch nor a conditional one. */
static HWT_COLD bool take_rare_atom(struct engine *e, struct hwt_block_ref *ref, uint32_t *atoms)
{
	enum hwt_exit exit = ref->block->last.exit;
	bool may_be_in_it_block = e->walker->graph.mode == HWT_MODE_T32 && exit != HWT_EXIT_MISSING;

	if (exit != HWT_EXIT_NONE && !may_be_in_it_block &&
	    !hwt_etm_may_fall_through(&ref->block->last))
		return stuck(e, *ref);
	*ref = hwt_walker_step(e->walker, *ref, false, e->walker->timed);
	if (exit != HWT_EXIT_NONE)
		*atoms >>= 1;
	return true;
}

/* The target of an indirect branch, if it follows at once: as an address, or as more atoms. */
HWT_INLINE bool find_target(struct engine *e, struct hwt_cursor *packets, bool more_atoms,
			    uint64_t *target)
{
	struct hwt_cursor c = *packets;
	uint8_t header = hwt_cursor_u8(&c);

	if (more_atoms || header >= HWT_ETM_OP_FIRST_ATOM)
		return hwt_return_stack_pop(&e->state->returns, target);
	if (!hwt_etm_read_address(&c, header, e->reader.addresses, target) || c.overrun)
		return false;
	hwt_etm_push_address(e->reader.addresses, *target);
	packets->at = c.at;
	return true;
}

static HWT_COLD bool await_target(struct engine *e, struct hwt_block_ref ref, bool more_atoms)
{
	hwt_etm_await_target(e->state, HWT_ETM_AFTER_INDIRECT, ref.block->last.flags,
			     hwt_block_last(ref), hwt_block_end(ref));
	if (more_atoms)
		hwt_etm_resolve_ip(e->state, true); /* reports that the stack is empty */
	return false;
}

HWT_INLINE bool take_atoms(struct engine *e, struct hwt_block_ref *ref, uint32_t atoms,
			   struct hwt_cursor *packets, bool timed, bool has_stack)
{
	while (atoms > 1) {
		enum hwt_exit exit = ref->block->last.exit;
		bool taken = atoms & 1;
		uint64_t target;

		if (hwt_likely(exit <= taken * HWT_EXIT_CALL)) {
			if (has_stack && exit == HWT_EXIT_CALL)
				hwt_etm_push_return(e->state, hwt_block_end(*ref));
			*ref = hwt_walker_step(e->walker, *ref, taken, timed);
		} else if (hwt_likely(taken && hwt_exit_is_indirect(exit))) {
			hwt_walker_count(e->walker, *ref, true, timed);
			if (hwt_unlikely(!find_target(e, packets, atoms > 3, &target)))
				return await_target(e, *ref, atoms > 3);
			if (has_stack && exit == HWT_EXIT_INDIRECT_CALL)
				hwt_etm_push_return(e->state, hwt_block_end(*ref));
			*ref = hwt_walker_step_indirect(e->walker, *ref, target, timed);
		} else {
			struct hwt_block_ref rare_ref = *ref;
			uint32_t rare_atoms = atoms;

			/* Copies, so that the hot variables can stay in registers. */
			if (!take_rare_atom(e, &rare_ref, &rare_atoms))
				return false;
			*ref = rare_ref;
			atoms = rare_atoms;
			continue;
		}
		atoms >>= 1;
	}
	return true;
}

/* All branches of a cached path get the same time, so no timing packet may be near. */
HWT_INLINE bool can_take_paths(const struct engine *e, const uint8_t *at, bool timed)
{
	const ptrdiff_t shortest = 16; /* on fewer bytes, starting costs more than it saves */

	return hwt_path_cache_is_worthwhile(&e->walker->paths) &&
	       (!timed || e->state->clock.valid_until - at >= shortest);
}

HWT_INLINE bool take_paths(struct engine *e, struct hwt_block_ref *ref, struct hwt_cursor *packets,
			   bool timed, bool has_stack)
{
	e->state->ip = hwt_block_start(*ref);

	uint32_t rest = hwt_etm_take_paths(e->state, packets, e->reader.addresses);
	*ref = hwt_graph_find(&e->walker->graph, e->state->ip);
	return take_atoms(e, ref, rest, packets, timed, has_stack);
}

/* Takes atoms and their addresses, nearly all of any trace, up to the first other packet. */
HWT_INLINE void take_common_packets(struct engine *e, struct hwt_cursor packets, bool timed,
				    bool has_stack)
{
	struct hwt_block_ref ref = hwt_graph_find(&e->walker->graph, e->state->ip);

	for (;;) {
		if (can_take_paths(e, packets.at, timed) &&
		    !take_paths(e, &ref, &packets, timed, has_stack))
			break;

		struct hwt_cursor next = packets;
		uint32_t atoms = hwt_etm_atoms[hwt_cursor_u8(&next)];

		if (hwt_unlikely(!atoms)) {
			e->state->ip = hwt_block_start(ref);
			break;
		}
		if (timed)
			hwt_etm_update_time(e->state, packets.at);
		packets.at = next.at;
		if (!take_atoms(e, &ref, atoms, &packets, timed, has_stack))
			break;
	}
	e->reader.packets.at = packets.at;
}

static void on_atoms(struct engine *e)
{
	struct hwt_etm_state *state = e->state;
	struct hwt_cursor packets = { .at = state->at, .end = e->reader.packets.end };

	if (!hwt_etm_resolve_ip(state, true))
		return;
	/*
	 * The address that anchors a sync point must go through state.c, so stop after this packet.
	 */
	if (state->awaiting_anchor)
		packets.end = e->reader.packets.at;
	else if (state->next_attribution < packets.end)
		packets.end = state->next_attribution;

	if (e->walker->timed)
		take_common_packets(e, packets, true, state->has_return_stack);
	else
		take_common_packets(e, packets, false, state->has_return_stack);
}

/* Runs until the instruction at `address` is next. Any branch on the way would have had an atom. */
static bool run_to(struct engine *e, uint64_t address)
{
	struct hwt_block_ref ref = hwt_graph_find(&e->walker->graph, e->state->ip);

	if (address < e->state->ip)
		return stuck(e, ref);
	while (address >= hwt_block_end(ref) && ref.block->last.exit == HWT_EXIT_NONE)
		ref = hwt_walker_step(e->walker, ref, false, e->walker->timed);
	if (address == hwt_block_start(ref) ||
	    (address < hwt_block_end(ref) && hwt_walker_run_until(e->walker, ref, address)))
		return true;
	return stuck(e, ref);
}

/* Reads the address that completes an exception packet. Returns that packet's kind. */
static enum hwt_etm_packet_kind on_exception(struct engine *e,
					     const struct hwt_etm_packet *exception)
{
	const uint8_t *at = e->reader.packets.at;
	struct hwt_etm_packet operand = hwt_etm_read_packet(&e->reader);

	if (hwt_etm_is_aarch32(e->state->cpu, operand.context))
		return HWT_ETM_NEEDS_OPENCSD;
	if (operand.kind != HWT_ETM_ADDRESS)
		return operand.kind <= HWT_ETM_NEEDS_OPENCSD ? operand.kind : HWT_ETM_BAD;
	hwt_etm_at_packet(e->state, at);
	if (exception->at_target)
		hwt_etm_implied_address(e->state, operand.value, operand.context);
	if (hwt_etm_resolve_ip(e->state, false) && run_to(e, operand.value))
		hwt_etm_exception(e->state, (unsigned)exception->value, operand.value);
	return operand.kind;
}

/* Returns the kind of packet, which says whether to go on. */
static enum hwt_etm_packet_kind take_packet(struct engine *e, const uint8_t *sync)
{
	struct hwt_etm_state *state = e->state;

	hwt_etm_at_packet(state, e->reader.packets.at);

	struct hwt_etm_packet packet = hwt_etm_read_packet(&e->reader);
	if (hwt_etm_is_aarch32(state->cpu, packet.context))
		return HWT_ETM_NEEDS_OPENCSD;

	switch (packet.kind) {
	case HWT_ETM_ATOMS:
		on_atoms(e);
		break;
	case HWT_ETM_ADDRESS:
		hwt_etm_address(state, packet.value, packet.context);
		break;
	case HWT_ETM_CONTEXT:
		hwt_etm_context(state, packet.context);
		break;
	case HWT_ETM_EXCEPTION:
		return on_exception(e, &packet);
	case HWT_ETM_EXCEPTION_RETURN:
		hwt_etm_exception_return(state);
		break;
	case HWT_ETM_TRACE_INFO:
		hwt_etm_trace_info(state, sync);
		break;
	case HWT_ETM_TRACE_ON:
		hwt_etm_trace_on(state);
		break;
	case HWT_ETM_INSTRUMENTATION:
		hwt_etm_hw_event(state, HWT_HW_EVENT_PTWRITE, packet.value);
		break;
	case HWT_ETM_OVERFLOW:
		hwt_etm_gap(state, HWT_GAP_OVERFLOW, 0);
		break;
	default:
		break;
	}
	return packet.kind;
}

static bool follow_period(struct engine *e, struct hwt_cursor period, bool is_last)
{
	e->reader.packets = period;
	while (hwt_cursor_left(&e->reader.packets) && !e->state->done) {
		enum hwt_etm_packet_kind kind = take_packet(e, period.at);

		if (kind == HWT_ETM_NEEDS_OPENCSD)
			return false;
		if (hwt_etm_is_damage(kind, is_last))
			hwt_etm_gap(e->state, HWT_GAP_BAD_PACKET,
				    (uint64_t)(period.end - e->state->at));
		if (kind == HWT_ETM_BAD || kind == HWT_ETM_CUT_SHORT)
			break;
	}
	return true;
}

bool hwt_etm_follow_fast(struct hwt_etm_state *state)
{
	struct engine e = { state, state->walker, { .cpu = state->cpu } };
	struct hwt_cursor bytes = { .at = state->span.start,
				    .end = state->walker->segment->bytes.end };

	while (hwt_cursor_left(&bytes) && !state->done) {
		struct hwt_cursor period = hwt_etm_take_period(&bytes);

		if (!follow_period(&e, period, !hwt_cursor_left(&bytes)))
			return false;
	}
	if (!state->done)
		hwt_etm_end_of_data(state);
	return true;
}
