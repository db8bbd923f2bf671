/*
 * The fast engine for ETMv4 and ETE. Atoms and their targets are nearly all of any trace, so it has
 * loops that take runs of them: straight from the bytes, or for a speculating unit, from the
 * resolver's queue. Each loop stays in one instruction set and context.
 */
#include "decoders/cs-etm/data_atoms.h"
#include "decoders/cs-etm/engines.h"
#include "decoders/cs-etm/paths.h"
#include "decoders/cs-etm/skip.h"
#include "decoders/walker_step.h"

struct engine {
	struct hwt_etm_state *state;
	struct hwt_walker *walker;
	uint64_t *history;
	uint64_t highest_address;
	uint32_t unused_atoms; /* of the packet in which a loop was left */
};

/* What a loop may read on. It uses either the bytes or the queue. */
struct input {
	struct hwt_cursor bytes;
	struct hwt_etm_packet *next, *end;
};

/* The loop is compiled several times, with as many of these constant as pays. */
struct variant {
	bool timed, is_queued;
	bool is_a64; /* false if that is not known */
};

/*
 * Functions that return bool give false to leave the loop: at a gap, at a branch whose target is
 * not known yet, or in another instruction set. `e->state` then says which.
 */

static HWT_COLD bool await_target(struct engine *e, struct hwt_block_ref ref, uint32_t atoms)
{
	hwt_etm_await_target(e->state, HWT_ETM_AFTER_INDIRECT, ref.block->last.flags,
			     hwt_block_last(ref), hwt_block_end(ref));
	e->unused_atoms = atoms >> 1;
	return false;
}

/* Handles an atom whose block ends in neither a plain taken branch nor a conditional one. */
static HWT_COLD bool take_rare_atom(struct engine *e, struct hwt_block_ref *ref, uint32_t *atoms)
{
	const struct hwt_insn *last = &ref->block->last;

	if ((*atoms & 1) && (last->exit == HWT_EXIT_FAR || last->exit == HWT_EXIT_EXCHANGE)) {
		hwt_walker_count(e->walker, *ref, true, e->walker->timed);
		await_target(e, *ref, *atoms);
		if (last->exit == HWT_EXIT_EXCHANGE)
			hwt_etm_reach_target(e->state, hwt_etm_direct_target(e->state, last,
									     hwt_block_end(*ref)));
		return false;
	}
	if (last->exit != HWT_EXIT_NONE && !hwt_etm_may_fall_through(last)) {
		hwt_etm_stuck(e->state, *ref);
		return false;
	}
	if (last->exit != HWT_EXIT_NONE)
		*atoms >>= 1;
	*ref = hwt_walker_step(e->walker, *ref, false, e->walker->timed);
	return true;
}

HWT_INLINE uint64_t thumb_bit(const struct engine *e, struct variant v)
{
	return v.is_a64 ? 0 : e->state->thumb;
}

HWT_INLINE bool stays_in_loop(const struct engine *e, uint64_t target, struct variant v)
{
	return (target & HWT_ETM_THUMB) == thumb_bit(e, v) &&
	       (v.is_a64 || target <= e->highest_address);
}

HWT_INLINE bool pop_target(struct engine *e, struct variant v, uint64_t *target)
{
	struct hwt_return_stack *returns = &e->state->returns;

	if (!hwt_return_stack_pop(returns, target))
		return false;
	if (hwt_likely(stays_in_loop(e, *target, v)))
		return true;
	hwt_return_stack_push(returns, *target);
	return false;
}

/* The clock and the search for cycle counts read timing packets for themselves. */
HWT_INLINE void skip_timing(const struct engine *e, struct hwt_cursor *bytes)
{
	for (size_t size = 1; size && hwt_cursor_left(bytes) >= sizeof(uint64_t);
	     bytes->at += size) {
		struct hwt_cursor ahead = *bytes;

		size = hwt_etm_timing_size(hwt_cursor_u64(&ahead), e->state->cpu);
	}
}

HWT_INLINE bool may_be_timing(struct hwt_cursor bytes)
{
	return hwt_unlikely(hwt_cursor_u8(&bytes) <= HWT_ETM_OP_LAST_CYCLES);
}

HWT_INLINE bool find_target_in_bytes(struct engine *e, struct hwt_cursor *bytes, struct variant v,
				     uint64_t *target)
{
	/* A timestamp here would give the branch a later time. */
	if (may_be_timing(*bytes) && !(v.timed && e->walker->wants_times))
		skip_timing(e, bytes);

	struct hwt_cursor c = *bytes;
	uint8_t header = hwt_cursor_u8(&c);

	if (header >= HWT_ETM_OP_FIRST_ATOM)
		return pop_target(e, v, target);
	if (!hwt_etm_read_address(&c, header, e->history, target) || c.overrun ||
	    !stays_in_loop(e, *target, v))
		return false;
	hwt_etm_push_address(e->history, *target);
	bytes->at = c.at;
	return true;
}

HWT_INLINE bool find_target_in_queue(struct engine *e, struct input *in, struct variant v,
				     uint64_t *target)
{
	const struct hwt_etm_packet *packet = in->next;

	/* The queue has no timestamps, but one may have come before the target. */
	if (packet == in->end || (v.timed && hwt_etm_clock_is_behind(&e->state->clock, packet->at)))
		return false;
	if (packet->kind == HWT_ETM_ATOMS)
		return pop_target(e, v, target);
	if (packet->kind != HWT_ETM_ADDRESS || packet->context.present ||
	    !stays_in_loop(e, packet->address, v))
		return false;
	*target = in->next++->address;
	return true;
}

/* The target of an indirect branch, if it follows at once: as an address, or as more atoms. */
HWT_INLINE bool find_target(struct engine *e, struct input *in, bool more_atoms, struct variant v,
			    uint64_t *target)
{
	if (more_atoms)
		return pop_target(e, v, target);
	return v.is_queued ? find_target_in_queue(e, in, v, target)
			   : find_target_in_bytes(e, &in->bytes, v, target);
}

HWT_INLINE void note_call(struct engine *e, struct hwt_block_ref call, struct variant v)
{
	if (e->state->has_return_stack)
		hwt_etm_push_return(e->state, hwt_block_end(call) | thumb_bit(e, v));
	hwt_graph_expect_return(&e->walker->graph, call);
}

HWT_INLINE bool take_atoms(struct engine *e, struct hwt_block_ref *ref, uint32_t atoms,
			   struct input *in, struct variant v)
{
	while (atoms > 1) {
		enum hwt_exit exit = ref->block->last.exit;
		bool taken = atoms & 1;
		uint64_t target;

		if (hwt_likely(exit <= taken * HWT_EXIT_CALL)) {
			if (exit == HWT_EXIT_CALL)
				note_call(e, *ref, v);
			*ref = hwt_walker_step(e->walker, *ref, taken, v.timed);
		} else if (hwt_likely(taken && hwt_etm_is_near_indirect(exit))) {
			hwt_walker_count(e->walker, *ref, true, v.timed);
			if (hwt_unlikely(!find_target(e, in, atoms > 3, v, &target)))
				return await_target(e, *ref, atoms);
			if (exit == HWT_EXIT_INDIRECT_CALL)
				note_call(e, *ref, v);
			*ref = hwt_walker_step_indirect(e->walker, *ref, target & ~HWT_ETM_THUMB,
							v.timed);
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
	       (!timed || !e->walker->wants_times || e->state->clock.valid_until - at >= shortest);
}

/* Returns the atoms of a packet that no path could finish. */
HWT_INLINE uint32_t take_paths(struct engine *e, struct hwt_block_ref *ref, struct input *in)
{
	struct hwt_cursor bytes = in->bytes;

	e->state->ip = hwt_block_start(*ref);

	uint32_t rest = hwt_etm_take_paths(e->state, &bytes, e->history);
	*ref = hwt_graph_find(&e->walker->graph, e->state->ip);
	in->bytes.at = bytes.at;
	return rest;
}

/* A path has stopped short of the cycle count at the end of these atoms. */
static HWT_COLD uint32_t put_off_counted_atoms(struct engine *e, uint32_t atoms)
{
	e->state->at = e->state->cycles.at;
	e->unused_atoms = atoms;
	return 0;
}

/* Takes the next packet if it is atoms without a cycle count, and returns them; else 0. */
HWT_INLINE uint32_t next_atoms(struct engine *e, struct input *in, struct variant v)
{
	if (!v.is_queued && may_be_timing(in->bytes))
		skip_timing(e, &in->bytes);

	struct hwt_cursor after = in->bytes;
	uint32_t atoms;

	if (v.is_queued)
		atoms = in->next != in->end && in->next->kind == HWT_ETM_ATOMS ? in->next->atoms
									       : 0;
	else
		atoms = hwt_etm_atoms[hwt_cursor_u8(&after)];
	if (hwt_unlikely(!atoms) ||
	    (v.timed && !v.is_queued && in->bytes.at == e->state->cycles.at))
		return 0;
	if (v.timed)
		hwt_etm_update_time(e->state, v.is_queued ? in->next->at : in->bytes.at);
	if (v.is_queued)
		in->next++;
	else
		in->bytes.at = after.at;
	return atoms;
}

/* Takes `atoms`, and then the input up to the first packet that is neither atoms nor a target. */
HWT_INLINE struct input take_common_packets(struct engine *e, uint32_t atoms, struct input in,
					    struct variant v)
{
	struct hwt_block_ref ref = hwt_graph_find(&e->walker->graph, e->state->ip);

	while (take_atoms(e, &ref, atoms, &in, v)) {
		atoms = 0;
		if (!v.is_queued && can_take_paths(e, in.bytes.at, v.timed))
			atoms = take_paths(e, &ref, &in);
		if (v.timed && atoms && hwt_unlikely(in.bytes.at > e->state->cycles.at))
			atoms = put_off_counted_atoms(e, atoms);
		else if (!atoms)
			atoms = next_atoms(e, &in, v);
		if (hwt_unlikely(!atoms)) {
			e->state->ip = hwt_block_start(ref);
			break;
		}
	}
	return in;
}

static struct input take_with_best_loop(struct engine *e, uint32_t atoms, struct input in,
					bool is_queued)
{
	bool timed = e->walker->timed;

	if (is_queued && timed)
		return take_common_packets(e, atoms, in,
					   (struct variant){ .timed = true, .is_queued = true });
	if (is_queued)
		return take_common_packets(e, atoms, in, (struct variant){ .is_queued = true });
	if (!hwt_mode_is_a64(e->walker->graph.mode))
		return take_common_packets(e, atoms, in, (struct variant){ .timed = timed });
	if (timed)
		return take_common_packets(e, atoms, in,
					   (struct variant){ .timed = true, .is_a64 = true });
	return take_common_packets(e, atoms, in, (struct variant){ .is_a64 = true });
}

static void end_before(struct input *in, const uint8_t *at)
{
	if (at < in->bytes.end)
		in->bytes.end = at > in->bytes.at ? at : in->bytes.at;
}

/*
 * A loop must not take an anchor, another thread's packets, or atoms that may be for data. Nor may
 * it pass a cycle count: in bytes it looks out for that itself.
 */
static struct input input_of(const struct hwt_etm_state *state,
			     const struct hwt_etm_resolver *resolver)
{
	struct input in = { resolver->reader.packets, resolver->next, resolver->resolved };

	if (state->anchor.trace_info || hwt_etm_has_data_atoms(state->cpu)) {
		in.bytes.end = in.bytes.at;
		in.end = in.next;
	}
	end_before(&in, state->next_attribution);
	if (state->walker->counts_cycles) {
		struct hwt_etm_packet *end = in.next;

		while (end < in.end && end->at < state->cycles.at)
			end++;
		in.end = end;
		if (state->cycles.at < in.bytes.at)
			in.bytes.end = in.bytes.at;
	}
	return in;
}

/* Takes `atoms` and all that a loop can. Returns the rest of the packet that it left. */
static uint32_t enter_loop(struct engine *e, struct hwt_etm_resolver *resolver, uint32_t atoms)
{
	struct input in = input_of(e->state, resolver);

	e->unused_atoms = 0;
	hwt_etm_update_time(e->state, e->state->at);
	in = take_with_best_loop(e, atoms, in, resolver->queue);
	resolver->reader.packets.at = in.bytes.at;
	resolver->next = in.next;
	return e->unused_atoms;
}

/* The same for the oldest atom, where they must be taken one by one. */
static uint32_t take_oldest(struct engine *e, struct hwt_etm_resolver *resolver, uint32_t atoms)
{
	bool is_last = hwt_etm_atom_count(atoms) == 1;

	if (is_last)
		hwt_etm_add_cycles(e->state, e->state->at + 1);
	if (hwt_etm_has_data_atoms(e->state->cpu) && hwt_etm_take_data_atom(e->state, atoms & 1))
		return atoms >> 1;

	uint32_t rest = enter_loop(e, resolver, 2 | (atoms & 1));
	return is_last ? rest : atoms >> 1;
}

void hwt_etm_follow_fast(struct hwt_etm_state *state, struct hwt_etm_resolver *resolver)
{
	struct engine e = { state, state->walker, resolver->reader.addresses,
			    hwt_etm_highest_address(state->cpu), 0 };

	for (const struct hwt_etm_packet *packet;
	     !state->done && (packet = hwt_etm_resolver_next(resolver));) {
		uint32_t atoms = hwt_etm_take_packet(state, packet);

		while (atoms > 1 && hwt_etm_resolve_ip(state, true)) {
			if (hwt_etm_has_data_atoms(state->cpu) || state->cycles.at == state->at)
				atoms = take_oldest(&e, resolver, atoms);
			else
				atoms = enter_loop(&e, resolver, atoms);
		}
	}
}
