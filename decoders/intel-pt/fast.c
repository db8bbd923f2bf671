/*
 * The fast engine for Intel PT. Packets drive it: each one advances through the code only as far as
 * the packet proves that execution got. So no instruction is reported that an interrupt in the next
 * packet could show not to have run.
 */
#include "decoders/intel-pt/counting.h"
#include "decoders/intel-pt/errata.h"
#include "decoders/intel-pt/mov_cr3.h"
#include "decoders/intel-pt/paths.h"
#include "decoders/walker_step.h"

struct engine {
	struct hwt_pt_period *period;
	struct hwt_walker *walker;
	struct hwt_block_ref ref; /* the next block to run */
	struct hwt_return_stack returns;
};

/* Functions that return bool give false when the engine must stop, after reporting any gap. */

static bool stuck(struct engine *e, struct hwt_block_ref ref)
{
	hwt_walker_stuck(e->walker, ref);
	return false;
}

HWT_INLINE bool needs_no_packet(struct hwt_block_ref ref)
{
	return hwt_pt_needs_no_packet(ref.block->last.exit);
}

HWT_INLINE void push_return(struct engine *e, struct hwt_block_ref call)
{
	hwt_return_stack_push(&e->returns, hwt_block_end(call));
	hwt_graph_expect_return(&e->walker->graph, call);
}

HWT_INLINE struct hwt_block_ref pass_block(struct engine *e, struct hwt_block_ref ref, bool timed)
{
	const struct hwt_insn *last = &ref.block->last;

	if (hwt_pt_pushes_return(last))
		push_return(e, ref);

	struct hwt_block_ref next =
		hwt_walker_step(e->walker, ref, last->exit <= HWT_EXIT_CALL, timed);
	if (timed && hwt_unlikely(last->exit == HWT_EXIT_WAYPOINT))
		hwt_pt_hw_events_ptwrite(&e->period->hw_events, hwt_block_last(ref));
	return next;
}

/* Runs up to the first block whose exit needs a packet. */
HWT_INLINE struct hwt_block_ref pass_direct(struct engine *e, struct hwt_block_ref ref, bool timed)
{
	for (unsigned left = HWT_PT_MOST_DIRECT_BRANCHES; needs_no_packet(ref) && left; left--)
		ref = pass_block(e, ref, timed);
	return ref;
}

HWT_INLINE struct hwt_block_ref pass_indirect(struct engine *e, struct hwt_block_ref ref,
					      uint64_t target, bool timed)
{
	uint64_t expected;

	if (ref.block->last.exit == HWT_EXIT_INDIRECT_CALL)
		push_return(e, ref);
	else if (ref.block->last.exit == HWT_EXIT_RETURN)
		hwt_return_stack_pop(&e->returns, &expected);
	hwt_walker_count(e->walker, ref, true, timed);
	return hwt_walker_step_indirect(e->walker, ref, target, timed);
}

HWT_INLINE bool take_target(struct engine *e, uint64_t target, const uint8_t *at, bool timed)
{
	struct hwt_block_ref ref = pass_direct(e, e->ref, timed);

	if (hwt_unlikely(!hwt_exit_is_indirect(ref.block->last.exit)))
		return stuck(e, ref);
	if (timed)
		hwt_pt_update_time(e->period, at);
	hwt_pt_apply_sideband(e->period, at, target, ref.block->last.exit == HWT_EXIT_FAR);
	e->ref = pass_indirect(e, ref, target, timed);
	return true;
}

/* Goes on at `ip`, in the mode that the packets have given. */
static void move_to(struct engine *e, uint64_t ip)
{
	if (e->period->reader.mode != e->walker->graph.mode) {
		hwt_walker_close_range(e->walker);
		hwt_graph_set_mode(&e->walker->graph, e->period->reader.mode);
	}
	e->ref = hwt_graph_find(&e->walker->graph, ip);
}

/* As take_target(), but the branch may be a far one into code of another width. */
static bool take_any_target(struct engine *e, const struct hwt_pt_step *step)
{
	struct hwt_walker *walker = e->walker;

	if (e->period->reader.mode == walker->graph.mode)
		return take_target(e, step->to, step->at, walker->timed);

	struct hwt_block_ref ref = pass_direct(e, e->ref, walker->timed);
	if (ref.block->last.exit != HWT_EXIT_FAR)
		return stuck(e, ref);
	hwt_pt_locate(e->period, step->at, step->to);
	hwt_walker_run(walker, hwt_block_start(ref), ref.block->size, ref.block->insns, true);
	hwt_walker_branch(walker, ref.block->last.flags, hwt_block_last(ref), step->to);
	move_to(e, step->to);
	return true;
}

/*
 * A TNT bit is next, but the block at `e->ref` does not end in a branch that uses one. The hardware
 * may have deferred the TIP of an indirect branch until its TNT packet was full; if so, the TIP
 * comes next.
 */
static HWT_COLD bool take_deferred_target(struct engine *e)
{
	struct hwt_pt_reader ahead = e->period->reader;
	struct hwt_pt_step step = hwt_pt_next_step(&ahead);
	enum hwt_exit exit = e->ref.block->last.exit;

	if (!hwt_exit_is_indirect(exit) || step.kind != HWT_PT_STEP_TARGET)
		return stuck(e, e->ref);
	e->period->reader = ahead;
	e->period->reader.defers_tips = true;
	return take_any_target(e, &step);
}

static HWT_COLD bool bad_return(struct engine *e, struct hwt_block_ref ref, bool taken)
{
	hwt_walker_gap(e->walker, taken ? HWT_GAP_UNKNOWN_RETURN : HWT_GAP_DISAGREEMENT,
		       hwt_block_start(ref), 0);
	return false;
}

/* `bits` holds the oldest bit highest, and ends with a set bit that is only a marker. */
HWT_INLINE bool take_bits(struct engine *e, uint64_t bits, const uint8_t *at, bool timed)
{
	struct hwt_block_ref ref = e->ref;
	uint64_t target;

	while (bits << 1) {
		bool taken = bits >> 63;

		if (ref.block->last.exit != HWT_EXIT_CONDITIONAL)
			ref = pass_direct(e, ref, timed);
		if (hwt_likely(ref.block->last.exit == HWT_EXIT_CONDITIONAL)) {
			if (timed)
				hwt_pt_update_time(e->period, at);
			ref = hwt_walker_step(e->walker, ref, taken, timed);
		} else if (hwt_likely(ref.block->last.exit == HWT_EXIT_RETURN)) {
			if (hwt_unlikely(!taken || !hwt_return_stack_pop(&e->returns, &target)))
				return bad_return(e, ref, taken);
			if (timed)
				hwt_pt_update_time(e->period, at);
			hwt_walker_count(e->walker, ref, true, timed);
			ref = hwt_walker_step_indirect(e->walker, ref, target, timed);
		} else {
			e->ref = ref;
			if (!take_deferred_target(e))
				return false;
			ref = e->ref;
			continue;
		}
		bits <<= 1;
	}
	e->ref = ref;
	return true;
}

/* Takes what a loop has left of the last TNT: some bits below a marker, with the oldest highest. */
HWT_INLINE bool take_rest(struct engine *e, uint64_t rest, bool timed)
{
	return take_bits(e, (rest << 1 | 1) << __builtin_clzll(rest),
			 e->period->reader.packets.at - 1, timed);
}

/*
 * All branches of a cached path get the same time, so no timing packet may be near. None is marked
 * as being in a transaction.
 */
HWT_INLINE bool can_take_paths(const struct engine *e, bool timed)
{
	const ptrdiff_t shortest = 16; /* on fewer bytes, starting costs more than it saves */
	const struct hwt_pt_period *period = e->period;

	return hwt_path_cache_is_worthwhile(&e->walker->paths) && (!timed || !e->walker->in_tx) &&
	       (!timed || !e->walker->wants_times ||
		period->clock.packets.at - period->reader.packets.at >= shortest);
}

HWT_INLINE bool take_paths(struct engine *e, bool timed)
{
	uint64_t ip = hwt_block_start(e->ref);
	uint64_t rest = hwt_pt_take_paths(e->period, &ip, &e->returns);

	e->ref = hwt_graph_find(&e->walker->graph, ip);
	return take_rest(e, rest, timed);
}

/* Takes as many packets as one of the faster loops can. */
HWT_INLINE bool take_packets_in_bulk(struct engine *e, bool timed)
{
	if (can_take_paths(e, timed))
		return take_paths(e, timed);
	return timed || take_rest(e, hwt_pt_count_packets(e->period, &e->ref, &e->returns), false);
}

HWT_INLINE bool skip_filler(struct hwt_pt_period *period, bool timed)
{
	struct hwt_cursor *packets = &period->reader.packets;
	struct hwt_pt_filler filler = hwt_pt_peek_filler(*packets);

	if (timed)
		hwt_pt_cycles_pass(&period->cycles, packets->at, packets->at + filler.size,
				   filler.cycles);
	packets->at += filler.size;
	return filler.size;
}

/*
 * Takes short TNTs and TIPs and what lies between them, which is nearly all of any trace. Returns
 * at the first other packet.
 */
HWT_INLINE bool take_common_packets(struct engine *e, bool timed)
{
	struct hwt_pt_reader *reader = &e->period->reader;

	for (;;) {
		if (!take_packets_in_bulk(e, timed))
			return false;

		struct hwt_cursor c = reader->packets;
		const uint8_t *at = c.at;
		uint8_t first = hwt_cursor_u8(&c);

		if (hwt_likely(hwt_pt_is_short_tnt(first))) {
			reader->packets.at = c.at;
			if (!take_bits(e, (uint64_t)(first | 1) << __builtin_clzll(first) << 1, at,
				       timed))
				return false;
			if (timed)
				hwt_pt_cycles_pass(&e->period->cycles, at, c.at, 0);
			continue;
		}
		if (skip_filler(e->period, timed))
			continue;

		enum hwt_pt_ip_form form = first >> 5;
		size_t size = hwt_pt_ip_size(form);
		if ((first & 0x1f) != HWT_PT_OP_TIP || size - 1 >= 8 || size > hwt_cursor_left(&c))
			return true;

		uint64_t target =
			hwt_pt_expand_ip(form, hwt_cursor_uint(&c, size), reader->last_ip);
		if (!take_target(e, target, at, timed))
			return false;
		if (timed)
			hwt_pt_cycles_pass(&e->period->cycles, at, c.at, 0);
		reader->packets.at = c.at;
		reader->last_ip = target;
	}
}

static bool take_common_packets_timed(struct engine *e)
{
	return take_common_packets(e, true);
}

static bool take_common_packets_untimed(struct engine *e)
{
	return take_common_packets(e, false);
}

/* Runs until the instruction at `ip` is next, which needs no packet on the way. */
static bool run_to(struct engine *e, uint64_t ip)
{
	struct hwt_block_ref ref = e->ref;

	for (unsigned left = HWT_PT_MOST_DIRECT_BRANCHES; left; left--) {
		uint64_t distance = ip - hwt_block_start(ref);

		if (!distance ||
		    (distance < ref.block->size && hwt_walker_run_until(e->walker, ref, ip))) {
			e->ref = hwt_graph_find(&e->walker->graph, ip);
			return true;
		}
		if (!needs_no_packet(ref))
			break;
		ref = pass_block(e, ref, e->walker->timed);
	}
	return stuck(e, ref);
}

static bool take_location(struct engine *e, uint64_t ip)
{
	if (!run_to(e, ip))
		return false;
	move_to(e, ip);
	return true;
}

/* Runs up to the next PTWRITE, and that too. */
static bool take_ptwrite(struct engine *e, const struct hwt_pt_step *step)
{
	if (step->has_to && !run_to(e, step->to))
		return false;
	for (unsigned left = HWT_PT_MOST_DIRECT_BRANCHES; left && needs_no_packet(e->ref); left--) {
		bool is_ptwrite = e->ref.block->last.exit == HWT_EXIT_WAYPOINT;

		e->ref = pass_block(e, e->ref, e->walker->timed);
		if (is_ptwrite)
			return true;
	}
	return stuck(e, e->ref);
}

static uint64_t taken_target(struct engine *e, struct hwt_block_ref ref)
{
	return hwt_pt_wrap(hwt_block_successor(ref, true), e->walker->graph.mode);
}

/*
 * Whether this block's exit is the one that left the traced code. A TIP.PGD stands in for the TNT
 * bit or TIP of the next branch that needs one, unless it names the target of a direct branch.
 */
static bool explains_disable(struct engine *e, struct hwt_block_ref ref,
			     const struct hwt_pt_step *step)
{
	enum hwt_exit exit = ref.block->last.exit;

	if (exit == HWT_EXIT_FAR || step->crosses)
		return exit == HWT_EXIT_FAR;
	if (exit == HWT_EXIT_JUMP || exit == HWT_EXIT_CALL)
		return step->has_to ? step->to == taken_target(e, ref)
				    : hwt_pt_leaves_filter(e->period, taken_target(e, ref));
	if (exit == HWT_EXIT_CONDITIONAL)
		return !step->has_to || step->to == taken_target(e, ref) ||
		       step->to == hwt_block_end(ref);
	return hwt_exit_is_indirect(exit);
}

static void stop_at_branch(struct engine *e, const struct hwt_pt_step *step, uint64_t to)
{
	const struct hwt_block *block = e->ref.block;
	bool taken = block->last.exit != HWT_EXIT_CONDITIONAL || to != hwt_block_end(e->ref);

	hwt_pt_update_time(e->period, step->at);
	hwt_walker_run(e->walker, hwt_block_start(e->ref), block->size, block->insns, taken);
	hwt_walker_stop(e->walker, taken ? block->last.flags : 0, hwt_block_last(e->ref), to);
}

/* False if the step does not bind to a MOV to CR3 in the next block. */
static bool stop_at_mov_to_cr3(struct engine *e, struct hwt_pt_step *step, uint64_t to)
{
	uint64_t address;
	unsigned size;

	if (step->crosses || !hwt_pt_may_filter_by_cr3(e->walker->metadata) ||
	    !hwt_pt_find_mov_to_cr3(&e->walker->graph, e->ref, step, &address, &size))
		return false;
	hwt_pt_update_time(e->period, step->at);
	hwt_walker_run_until(e->walker, e->ref, address + size);
	hwt_walker_stop(e->walker, 0, address, to);
	return true;
}

static bool take_disable(struct engine *e, struct hwt_pt_step step)
{
	uint64_t to = step.has_to ? step.to : 0;

	for (unsigned left = HWT_PT_MOST_DIRECT_BRANCHES; !stop_at_mov_to_cr3(e, &step, to);
	     left--) {
		if (explains_disable(e, e->ref, &step)) {
			stop_at_branch(e, &step, to);
			break;
		}
		if (!left || !needs_no_packet(e->ref))
			return stuck(e, e->ref);
		e->ref = pass_block(e, e->ref, e->walker->timed);
	}
	return true;
}

static bool take_interrupt(struct engine *e, struct hwt_pt_step step)
{
	uint64_t ip = hwt_block_start(e->ref);

	step.from = hwt_pt_interrupt_source(e->period, &step, ip);
	if (!hwt_pt_is_stray_abort(e->period, &step, ip) && !run_to(e, step.from))
		return false;
	hwt_pt_interrupt(e->period, &step);
	if (!step.stops)
		move_to(e, step.to);
	return true;
}

static bool take_enable(struct engine *e, const struct hwt_pt_step *step)
{
	if (e->walker->running)
		return stuck(e, e->ref);
	if (!hwt_pt_enter(e->period, step->at, step->to))
		return false;
	move_to(e, step->to);
	return true;
}

/*
 * Handles any step but TNT. On false, the caller leaves the step unread, and resynchronises from
 * it.
 */
static bool take_step(struct engine *e, const struct hwt_pt_step *step)
{
	struct hwt_pt_period *period = e->period;

	switch (step->kind) {
	case HWT_PT_STEP_TARGET:
		return take_any_target(e, step);
	case HWT_PT_STEP_ENABLE:
		return take_enable(e, step);
	case HWT_PT_STEP_DISABLE:
		return take_disable(e, *step);
	case HWT_PT_STEP_INTERRUPT:
		return take_interrupt(e, *step);
	case HWT_PT_STEP_TX:
		if (!take_location(e, step->to))
			return false;
		hwt_pt_transaction(period, step->at, step->to);
		return true;
	case HWT_PT_STEP_LOCATION:
		return take_location(e, step->to);
	case HWT_PT_STEP_PTWRITE:
		return take_ptwrite(e, step);
	case HWT_PT_STEP_END:
		if (hwt_pt_flows_into_next(period))
			run_to(e, period->next.ip);
		else
			hwt_pt_end_of_data(period, hwt_block_start(e->ref));
		return false;
	default:
		return false;
	}
}

void hwt_pt_follow_fast(struct hwt_pt_period *period, uint64_t ip)
{
	struct hwt_walker *walker = period->walker;
	struct engine e = { period, walker, hwt_graph_find(&walker->graph, ip), { .count = 0 } };

	for (;;) {
		/* The items of a block would pass for short TNTs. */
		if (walker->running && !period->reader.parser.item_size &&
		    !(walker->timed ? take_common_packets_timed : take_common_packets_untimed)(&e))
			return;

		struct hwt_pt_reader before = period->reader;
		struct hwt_pt_step step = hwt_pt_next_step(&period->reader);

		if (walker->running && step.kind == HWT_PT_STEP_TNT) {
			if (!take_bits(&e, (step.bits << 1 | 1) << (63 - step.count), step.at,
				       walker->timed))
				return;
		} else if ((!walker->running && step.kind != HWT_PT_STEP_ENABLE) ||
			   !take_step(&e, &step)) {
			period->reader = before;
			return;
		}
	}
}
