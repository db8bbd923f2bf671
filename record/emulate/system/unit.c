#include "record/emulate/system/unit.h"

/* Only so that hwt_encoder_create() knows the size: nothing is called through it. */
static const struct hwt_encoder_ops no_ops = { .size = sizeof(struct hwt_system_unit) };

struct hwt_system_unit *hwt_system_unit_create(struct hwt_guest_code *code, bool is_m_profile)
{
	struct hwt_system_unit *unit = (struct hwt_system_unit *)hwt_encoder_create(&no_ops, 0);

	if (unit) {
		hwt_etm_writer_init(&unit->writer, &unit->base.out, is_m_profile);
		unit->code = code;
		unit->needs_slow_path = true;
	}
	return unit;
}

void hwt_system_unit_fini(struct hwt_system_unit *unit)
{
	hwt_vec_fini(&unit->range);
}

static bool is_m_profile(const struct hwt_system_unit *unit)
{
	return unit->writer.is_thumb;
}

static uint64_t end_of(const struct hwt_system_block *block)
{
	return block->start + block->size;
}

static void add_to_range(struct hwt_system_unit *unit, struct hwt_system_block *block)
{
	unit->code->is_out_of_memory |= !hwt_vec_push(&unit->range, block);
}

static const struct hwt_system_block *last_in_range(const struct hwt_system_unit *unit)
{
	return unit->range.items[unit->range.count - 1];
}

/* ---- Contexts and syncs ---- */

static struct hwt_etm_context_fields take_context(struct hwt_system_unit *unit, bool is_whole)
{
	const struct hwt_system_context *now = &unit->context;
	unsigned info = now->level | HWT_ETM_CONTEXT_NON_SECURE |
			(is_m_profile(unit) ? 0 : HWT_ETM_CONTEXT_64_BIT);

	if (is_whole || now->generation != unit->sent.generation)
		info |= HWT_ETM_CONTEXT_HAS_VMID;
	if (is_whole || now->thread != unit->sent.thread)
		info |= HWT_ETM_CONTEXT_HAS_ID;
	unit->sent = *now;
	return (struct hwt_etm_context_fields){ (uint8_t)info, now->generation, now->thread };
}

/* It applies to all that has run since the last atom. */
static void send_context(struct hwt_system_unit *unit)
{
	if (!unit->is_on || memcmp(&unit->context, &unit->sent, sizeof(unit->sent)) == 0)
		return;

	/*
	 * The old thread may resume at once on another CPU, so its trace here needs a timestamp
	 * now.
	 */
	if (unit->context.thread != unit->sent.thread)
		hwt_etm_put_timestamp(&unit->writer, unit->base.ticks);
	hwt_etm_put_context(&unit->writer, take_context(unit, false));
}

/*
 * A decoder needs code at a sync point's address, so that is always the start of a block that ran.
 */
static void synchronize(struct hwt_system_unit *unit)
{
	hwt_etm_put_sync(&unit->writer);
	unit->sync_due_at = unit->base.out.size + HWT_ETM_SYNC_PERIOD;
	if (!unit->is_on)
		hwt_etm_put_header(&unit->writer, HWT_ETM_OP_TRACE_ON);
	hwt_etm_put_address_and_context(&unit->writer, unit->current->start,
					take_context(unit, true));
	hwt_etm_put_timestamp(&unit->writer, unit->base.ticks);
	unit->is_on = true;
}

/* Chooses a generation in which the range and `next` are visible. */
static void make_visible(struct hwt_system_unit *unit, struct hwt_system_block *next)
{
	size_t count = unit->range.count;

	if (hwt_system_is_visible(next, unit->context.generation))
		return;
	add_to_range(unit, next);
	unit->context.generation = hwt_guest_code_make_visible(
		unit->code, unit->range.items, unit->range.count, unit->context.generation);
	unit->range.count = count;
	send_context(unit);
}

/* A decoder names a branch's target as it passes the branch. Within a page, any version will do. */
static void make_target_visible(struct hwt_system_unit *unit, struct hwt_system_block *target)
{
	uint64_t page = hwt_system_page_of(target->start);

	if (unit->range.count && (page < hwt_system_page_of(unit->range.items[0]->start) ||
				  page > last_in_range(unit)->start))
		make_visible(unit, target);
}

/* ---- Resolving a block's exit ---- */

static void stop_at(struct hwt_system_unit *unit, uint64_t address)
{
	if (unit->is_on) {
		hwt_etm_put_exception(&unit->writer, hwt_etm_halt_type(is_m_profile(unit)),
				      address);
		hwt_etm_put_timestamp(&unit->writer, unit->base.ticks);
	}
	unit->range.count = 0;
	unit->is_on = false;
	unit->needs_slow_path = true;
}

static void stop_unexplained(struct hwt_system_unit *unit, uint64_t address)
{
	unit->breaks += unit->is_on;
	stop_at(unit, address);
}

enum outcome {
	UNEXPLAINED,
	GOES_ON, /* to the next instruction, with no atom */
	NOT_TAKEN,
	TAKEN,
};

/* What the current block's last instruction did, if it led to `address`. */
static enum outcome outcome_of(const struct hwt_system_unit *unit, uint64_t address)
{
	const struct hwt_system_block *block = unit->current;
	enum hwt_exit exit = block->last.exit;
	uint64_t distance = address - end_of(block);

	if (exit >= HWT_EXIT_WAYPOINT)
		return distance ? UNEXPLAINED : exit == HWT_EXIT_WAYPOINT ? TAKEN : GOES_ON;
	if (exit == HWT_EXIT_CONDITIONAL && !distance)
		return NOT_TAKEN;
	if (hwt_exit_is_direct(exit) && distance == (uint64_t)block->last.displacement)
		return TAKEN;
	if (is_m_profile(unit) && !distance && !unit->is_returning)
		return NOT_TAKEN; /* in an IT block */
	return hwt_exit_is_direct(exit) ? UNEXPLAINED : TAKEN;
}

/* Whether the CPU left the current block just before the instruction at `address`. */
static bool ends_early(const struct hwt_system_unit *unit, uint64_t address, bool reached_last,
		       bool is_trap)
{
	const struct hwt_system_block *block = unit->current;
	bool may_recurse = address == block->start && hwt_exit_is_indirect(block->last.exit) &&
			   !hwt_system_may_loop(block->translation);

	return address - block->start < block->size && !unit->is_returning &&
	       (is_trap || !(reached_last || may_recurse));
}

static void put_branch(struct hwt_system_unit *unit, bool taken, uint64_t address)
{
	/* A decoder is to see the return in the thread that it resumes, whose stack it unwinds. */
	if (unit->is_returning && is_m_profile(unit)) {
		unit->context.thread = unit->pending.thread;
		send_context(unit);
	}
	hwt_etm_put_atom(&unit->writer, taken);
	if (unit->is_returning && is_m_profile(unit))
		hwt_etm_put_header(&unit->writer, HWT_ETM_OP_EXCEPTION_RETURN);
	if (taken && hwt_exit_is_indirect(unit->current->last.exit))
		hwt_etm_put_address(&unit->writer, address);
	unit->range.count = 0;
	unit->context.thread = unit->pending.thread;
}

/* The current block has led to `address`, where `next` is, if that is known. */
static void encode_exit(struct hwt_system_unit *unit, uint64_t address,
			struct hwt_system_block *next)
{
	enum outcome outcome = outcome_of(unit, address);

	if (outcome == UNEXPLAINED) {
		stop_unexplained(unit, unit->current->start);
	} else if (outcome != GOES_ON) {
		if (next)
			make_target_visible(unit, next);
		put_branch(unit, outcome == TAKEN, address);
	}
}

static void resolve_exit(struct hwt_system_unit *unit, const struct hwt_system_state *state,
			 bool is_trap, struct hwt_system_block *next)
{
	/* A block that was done when the trace stopped is in that trace already. */
	if (unit->current && !unit->is_on && !unit->is_current_done)
		synchronize(unit);
	if (unit->current && unit->is_on) {
		add_to_range(unit, unit->current);
		if (!ends_early(unit, state->pc, state->reached_last, is_trap))
			encode_exit(unit, state->pc, next);
	} else if (next && state->pc != unit->ip) {
		stop_unexplained(unit, unit->ip);
	}
	if (unit->current || next)
		unit->ip = state->pc;
	if (!unit->is_on)
		unit->context.thread = unit->pending.thread;
	unit->context.level = unit->pending.level;
	unit->current = NULL;
	unit->is_current_done = unit->is_returning = false;
	unit->needs_slow_path = true;
	send_context(unit);
}

void hwt_system_unit_enter_slow(struct hwt_system_unit *unit, struct hwt_system_block *next,
				bool reached_last)
{
	resolve_exit(unit,
		     &(struct hwt_system_state){ .pc = next->start, .reached_last = reached_last },
		     false, next);

	/* A block that QEMU starts over may have been changed, so its first attempt is dropped. */
	while (unit->range.count && last_in_range(unit)->start >= next->start)
		unit->range.count--;
	make_visible(unit, next);
	unit->current = next;
	if (unit->is_on && !unit->range.count && unit->base.out.size >= unit->sync_due_at)
		synchronize(unit);
	unit->needs_slow_path =
		!unit->is_on || unit->range.count || unit->context.thread != unit->pending.thread;
}

void hwt_system_unit_reach(struct hwt_system_unit *unit, const struct hwt_system_state *state,
			   bool is_trap)
{
	resolve_exit(unit, state, is_trap, NULL);
}

void hwt_system_unit_reach_exit(struct hwt_system_unit *unit)
{
	const struct hwt_system_block *block = unit->current;

	if (!block)
		return;

	bool branches = block->last.exit < HWT_EXIT_WAYPOINT;
	struct hwt_system_state state = { .pc = end_of(block) - (branches ? block->last.size : 0) };
	unit->is_returning = false;
	resolve_exit(unit, &state, true, NULL);
}

/* ---- Exceptions ---- */

void hwt_system_unit_take_exception(struct hwt_system_unit *unit, unsigned type, uint64_t handler,
				    unsigned level)
{
	if (unit->current && is_m_profile(unit)) {
		unit->is_returning = true;
		hwt_system_unit_reach(unit, &(struct hwt_system_state){ .pc = HWT_TAIL_CHAIN },
				      false);
	}
	if (unit->is_on) {
		hwt_etm_put_exception(&unit->writer, type, unit->ip);
		hwt_etm_put_address(&unit->writer, handler);
	}
	unit->ip = handler;
	unit->range.count = 0;
	unit->pending.level = unit->context.level = level;
	unit->context.thread = unit->pending.thread;
	send_context(unit);
}

void hwt_system_unit_return(struct hwt_system_unit *unit, unsigned level)
{
	unit->pending.level = level;
	unit->is_returning = unit->needs_slow_path = true;
}

void hwt_system_unit_leave(struct hwt_system_unit *unit)
{
	if (unit->current && unit->is_on) {
		hwt_etm_put_atom(&unit->writer, true);
		hwt_etm_put_timestamp(&unit->writer, unit->base.ticks);
	}
	unit->is_on = false;
	unit->current = NULL;
	stop_at(unit, 0);
}

/* ---- The rest ---- */

void hwt_system_unit_switch_thread(struct hwt_system_unit *unit, uint32_t thread)
{
	unit->pending.thread = thread;
	unit->needs_slow_path = true;
}

void hwt_system_unit_finish_block(struct hwt_system_unit *unit)
{
	if (unit->current && !unit->is_on)
		synchronize(unit);
	unit->is_current_done = unit->needs_slow_path = true;
}

void hwt_system_unit_set_time(struct hwt_system_unit *unit, uint64_t ticks)
{
	unit->base.ticks = ticks;
	if (unit->is_on)
		hwt_etm_put_timestamp(&unit->writer, ticks);
}

void hwt_system_unit_stop(struct hwt_system_unit *unit)
{
	const struct hwt_system_block *block = unit->current;

	stop_at(unit, !block ? unit->ip : unit->is_current_done ? end_of(block) : block->start);
}

void hwt_system_unit_reset(struct hwt_system_unit *unit)
{
	hwt_system_unit_stop(unit);
	unit->current = NULL;
	unit->is_current_done = unit->is_returning = false;
	unit->pending.thread = 0;
}
