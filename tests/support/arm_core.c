#include "tests/support/arm_core.h"

#define RETURN_STACK_DEPTH 15
#define TAIL_CHAIN 0xfffffffe

enum packet {
	TRACE_ON = 0x04,
	EXCEPTION_RETURN = 0x07,
	TRANSACTION_START = 0x0a,
	TRANSACTION_COMMIT = 0x0b,
	IGNORE = 0x70,
	EVENT = 0x71,
};

enum exception {
	PE_RESET = 0,
	CALL = 2,
	M_SVC = 0x0b,
	IRQ = 0x0e,
	M_SYSTICK = 0x0f,
	TRANSACTION_FAILURE = 0x18,
	M_IRQ_8 = 0x208,
};

void core_fini(struct core *c)
{
	hwt_buffer_fini(&c->unit.out);
}

static bool by_chance(struct core *c, unsigned one_in)
{
	return !pick(c->w, one_in);
}

static bool draws(struct core *c, enum feature feature, unsigned one_in)
{
	return (c->features & feature) && by_chance(c, one_in);
}

static const struct arm_block *block_at(const struct core *c, struct place place)
{
	return &c->program.blocks[place.block];
}

static uint64_t address_of(const struct core *c, struct place place)
{
	return block_at(c, place)->at[place.index];
}

/* As the trace has it. */
static uint64_t traced_address(const struct core *c, struct place place)
{
	return address_of(c, place) | (block_at(c, place)->set >= T32 ? THUMB : 0);
}

static struct place anywhere(struct core *c, unsigned sets)
{
	return (struct place){ arm_program_pick(&c->program, c->w, sets), 0 };
}

static void push(struct stack *stack, struct place place, size_t most)
{
	if (stack->count == most)
		memmove(stack->items, stack->items + 1, --stack->count * sizeof(place));
	stack->items[stack->count++] = place;
}

static void expect_branch(struct core *c, uint64_t from, uint64_t to)
{
	hwt_buffer_printf(&c->w->branches, "%d %" PRIx64 " %" PRIx64 "\n",
			  c->context.id ? (int)c->context.id : HWT_NONE, from, to);
}

/* ---- Addresses and contexts ---- */

static void settle_debts(struct core *c)
{
	if (c->owes_address)
		unit_address(&c->unit, traced_address(c, c->at),
			     c->owes_context ? &c->context : NULL);
	else if (c->owes_context)
		unit_context(&c->unit, c->context);
	c->owes_address = c->owes_context = false;
}

static void change_context(struct core *c)
{
	bool is_64_bit = block_at(c, c->at)->set == A64;

	if (is_m_profile(c) ||
	    (is_64_bit == c->context.is_64_bit && c->context.id && by_chance(c, 2)))
		return;
	c->context.is_64_bit = is_64_bit;
	c->context.level = (uint8_t)pick(c->w, 2);
	c->context.id = 7 + (uint32_t)pick(c->w, 3);
	c->owes_context = true;
}

/* As an exception or its return does, which may lead into any instruction set. */
static void go_far(struct core *c, uint64_t from, struct place to)
{
	expect_branch(c, from, address_of(c, to));
	c->at = to;
	c->owes_address = c->is_at_target = true;
	change_context(c);
}

static void anchor(struct core *c)
{
	c->returns.count = 0;
	c->owes_address = c->owes_context = true;
	c->owes_anchor = false;
}

static void synchronize(struct core *c)
{
	unit_sync(&c->unit);
	anchor(c);
}

/* ---- Speculation ---- */

/* Elements that are to be cancelled or discarded. Returns how many are P0. */
static unsigned take_wrong_path(struct core *c, unsigned most)
{
	unsigned count = (unsigned)pick(c->w, hwt_min(most, by_chance(c, 8) ? 40 : 6) + 1);

	for (unsigned i = 0; i < count; i++) {
		struct place place = anywhere(c, c->program.sets);
		struct etm_context context = { block_at(c, place)->set == A64, 1,
					       c->context.id ? 99 : 0 };
		uint64_t address = traced_address(c, place);

		if (by_chance(c, 16))
			unit_exception(&c->unit, IRQ, false, address, NULL);
		else if (draws(c, SOURCE_ADDRESSES, 8) && !c->unit.waiting_atoms)
			unit_source_address(&c->unit, address);
		else
			unit_atom(&c->unit, by_chance(c, 2));
		if (by_chance(c, 4))
			unit_address(&c->unit, address, by_chance(c, 4) ? &context : NULL);
		if (draws(c, TIMESTAMPS, 16))
			unit_timestamp(&c->unit);
	}
	return count;
}

/* A sync point on the wrong path loses its address and context with it, so they are sent again. */
static void cancel_wrong_path(struct core *c)
{
	unit_doubt(&c->unit);

	unsigned count = take_wrong_path(c, c->unit.most_uncommitted);
	if (count && by_chance(c, 8)) {
		synchronize(c);
		unit_address(&c->unit, traced_address(c, anywhere(c, block_at(c, c->at)->set)),
			     &c->context);
	}
	if (count)
		unit_cancel(&c->unit, count, false);
	c->unit.has_doubts = false;
	settle_debts(c);
}

/* What came before is committed by a packet, or by a path as long as the unit can hold. */
static void discard_wrong_path(struct core *c)
{
	bool is_longest = by_chance(c, 2);

	if (!is_longest)
		unit_commit_all(&c->unit);
	unit_doubt(&c->unit);
	for (unsigned count = take_wrong_path(c, c->unit.most_uncommitted);
	     is_longest && count < c->unit.most_uncommitted; count++)
		unit_atom(&c->unit, by_chance(c, 2));
	unit_discard(&c->unit);
	synchronize(c);
}

static void send_atom(struct core *c, const struct arm_block *block, bool taken)
{
	if (block->is_conditional && draws(c, SPECULATION, 8)) {
		unit_doubt(&c->unit);
		unit_atom(&c->unit, !taken);
		if (!taken && block->kind >= TO_REGISTER && block->kind <= GO_BACK)
			unit_address(&c->unit, traced_address(c, anywhere(c, block->set)), NULL);
		unit_cancel(&c->unit, take_wrong_path(c, c->unit.most_uncommitted - 1), true);
	} else if (taken && block->kind <= GO_BACK && draws(c, SOURCE_ADDRESSES, 3)) {
		unit_source_address(&c->unit,
				    traced_address(c, (struct place){ c->at.block, block->plain }));
	} else {
		unit_atom(&c->unit, taken);
	}
}

/* ---- Exceptions ---- */

static void run_until(struct core *c, size_t index)
{
	c->w->instructions += (unsigned)(index - c->at.index);
	c->at.index = index;
}

/* The packet can carry a context that is owed, and an address if no instruction has run since. */
static void interrupt(struct core *c)
{
	size_t index = c->at.index + pick(c->w, block_at(c, c->at)->plain + 1 - c->at.index);
	bool is_merged = (index == c->at.index || !c->owes_address) && by_chance(c, 2);
	unsigned type = !is_m_profile(c) ? IRQ : by_chance(c, 2) ? M_SYSTICK : M_IRQ_8;

	if (!is_merged)
		settle_debts(c);
	run_until(c, index);
	unit_exception(&c->unit, type, c->owes_address, traced_address(c, c->at),
		       c->owes_context ? &c->context : NULL);
	c->owes_context = false;
	push(&c->handlers, c->at, DEEPEST);
	go_far(c, address_of(c, c->at), anywhere(c, c->program.sets));
}

static void call_supervisor(struct core *c, uint64_t from, struct place next)
{
	unit_exception(&c->unit, is_m_profile(c) ? M_SVC : CALL, false, traced_address(c, next),
		       NULL);
	push(&c->handlers, next, DEEPEST);
	go_far(c, from, anywhere(c, c->program.sets));
}

/* ETE has no packet for it, and only on M-profile is that a P0 element. */
static void leave_handler(struct core *c, uint64_t from)
{
	if (is_m_profile(c))
		unit_p0_packet(&c->unit, EXCEPTION_RETURN);
	else if (!(c->features & ETE))
		unit_packet(&c->unit, EXCEPTION_RETURN, 1);
	if (is_m_profile(c) && by_chance(c, 4)) {
		unit_exception(&c->unit, M_SYSTICK, false, TAIL_CHAIN | THUMB, NULL);
		expect_branch(c, from, TAIL_CHAIN);
		go_far(c, TAIL_CHAIN, anywhere(c, T32_M));
	} else {
		go_far(c, from,
		       c->handlers.count ? c->handlers.items[--c->handlers.count]
					 : anywhere(c, c->program.sets));
	}
}

static void end_transaction(struct core *c)
{
	c->unit.is_in_transaction = false;
	if ((c->features & SPECULATION) || by_chance(c, 2)) {
		unit_packet(&c->unit, TRANSACTION_COMMIT, 1);
	} else {
		unit_exception_without_address(&c->unit, TRANSACTION_FAILURE);
		c->returns.count = 0;
		go_far(c, address_of(c, c->at), c->transaction);
	}
}

/* The trace breaks off, and goes on somewhere else. */
static void restart(struct core *c)
{
	c->unit.is_in_transaction = false;
	if (draws(c, SPECULATION, 2))
		discard_wrong_path(c);
	else if (!(c->features & SPECULATION) && draws(c, ETE, 2))
		unit_exception_without_address(&c->unit, PE_RESET);
	unit_packet(&c->unit, TRACE_ON, 1);
	c->at = anywhere(c, c->program.sets);
	change_context(c);
	anchor(c);
	settle_debts(c);
}

/* ---- Branches ---- */

static struct place target_of(struct core *c, const struct arm_block *block)
{
	unsigned sets = block->set & (A32 | T32) ? c->program.sets & (A32 | T32) : block->set;

	if (block->kind == GO_BACK && c->calls.count && !by_chance(c, 50)) {
		struct place caller = c->calls.items[--c->calls.count];

		if (block_at(c, caller)->set & sets)
			return caller;
	}
	if (block->kind <= CALL_OTHER_SET || (block->kind != GO_BACK && !by_chance(c, 4)))
		return (struct place){ block->target, 0 };
	return anywhere(c, sets);
}

static bool is_call(const struct arm_block *block)
{
	return block->kind == CALL_LABEL || block->kind == CALL_OTHER_SET ||
	       block->kind == CALL_REGISTER;
}

/* The unit gives no address for a branch that leads where its return stack says. */
static bool pop_if_predicted(struct core *c, const struct arm_block *block)
{
	struct stack *returns = &c->returns;
	bool is_predicted = (c->features & RETURN_STACK) && !c->owes_anchor && !is_call(block) &&
			    returns->count &&
			    returns->items[returns->count - 1].block == c->at.block;

	returns->count -= is_predicted;
	return is_predicted;
}

static void branch(struct core *c, const struct arm_block *block, struct place next)
{
	c->at = target_of(c, block);
	expect_branch(c, block->at[block->plain], address_of(c, c->at));
	c->is_at_target = block->kind >= TO_REGISTER;
	c->owes_address =
		c->is_at_target ? !pop_if_predicted(c, block) : c->features & BRANCH_BROADCAST;
	if (is_call(block)) {
		push(&c->calls, next, DEEPEST);
		push(&c->returns, next, RETURN_STACK_DEPTH);
	}
}

static void run_block(struct core *c)
{
	const struct arm_block *block = block_at(c, c->at);
	struct place next = { c->at.block + 1, 0 };
	uint64_t last = block->at[block->plain];
	bool taken = pick(c->w, 100) < block->percent_taken;

	run_until(c, block->plain + 1);
	c->is_at_target = false;
	if (block->kind == CALL_SUPERVISOR) {
		call_supervisor(c, last, next);
		return;
	}
	send_atom(c, block, taken);
	c->at = next;
	if (taken && block->kind <= GO_BACK) {
		branch(c, block, next);
	} else if (taken && block->kind == LEAVE_HANDLER) {
		leave_handler(c, last);
	} else if (taken && block->kind == BARRIER) {
		change_context(c);
	} else if (block->kind == START_TRANSACTION && !c->unit.is_in_transaction) {
		unit_p0_packet(&c->unit, TRANSACTION_START);
		c->unit.is_in_transaction = true;
		c->transaction = next;
	}
}

/* One block leaves only one path. With a second, what was between is hidden. */
static void run_under_q(struct core *c)
{
	const struct arm_block *block;
	unsigned instructions = 0, blocks = 0;

	do {
		block = block_at(c, c->at);
		instructions += (unsigned)(block->plain + 1 - c->at.index);
		c->at = target_of(c, block);
	} while (++blocks < 3 && block_at(c, c->at)->kind <= GO_BACK && by_chance(c, 4));
	unit_q(&c->unit, instructions, traced_address(c, c->at));
	c->is_at_target = true;
	if (blocks > 1) {
		c->hidden_paths++;
		return;
	}
	c->w->instructions += instructions;

	/* A T32 branch to the next instruction may as well have been skipped by an IT. */
	if (traced_address(c, c->at) != (block->at[block->plain + 1] | THUMB) || block->set < T32)
		expect_branch(c, block->at[block->plain], address_of(c, c->at));
}

static void step(struct core *c)
{
	if (by_chance(c, 40)) {
		interrupt(c);
		return;
	}
	if (by_chance(c, 60)) {
		unit_sync(&c->unit);
		c->owes_anchor = true;
	}
	if (c->owes_anchor && by_chance(c, 2))
		anchor(c);
	settle_debts(c);
	if (draws(c, TIMESTAMPS, 20))
		unit_timestamp(&c->unit);
	if (by_chance(c, 100))
		unit_packet(&c->unit, by_chance(c, 2) ? IGNORE : EVENT, 1);
	if (draws(c, SPECULATION, 12))
		cancel_wrong_path(c);

	const struct arm_block *block = block_at(c, c->at);
	if (c->unit.is_in_transaction && by_chance(c, 4))
		end_transaction(c);
	else if (!c->is_at_target && draws(c, RESTARTS, 100))
		restart(c);
	else if (block->kind <= GO_BACK && !block->is_conditional && draws(c, Q_ELEMENTS, 8))
		run_under_q(c);
	else
		run_block(c);
}

/* ---- The whole walk ---- */

static void draw_core(struct core *c)
{
	static const unsigned sets[] = { A64, T32_M, A32 | T32, A64 | A32 | T32,
					 A64, T32_M, A32,	T32 };
	static const unsigned depths[] = { 1, 4, 16, 78, 200 };
	struct world *w = c->w;

	c->program.sets = sets[w->round % HWT_COUNT(sets)];
	c->features = (unsigned)pick(w, FEATURES);
	if (is_m_profile(c))
		c->features &= ~ETE;
	if (!(c->features & ETE))
		c->features &= ~(SOURCE_ADDRESSES | TRANSACTIONS);
	if (by_chance(c, 2) || (c->features & RETURN_STACK))
		c->features &= ~Q_ELEMENTS;
	if (by_chance(c, 2))
		c->features &= ~BRANCH_BROADCAST;

	/* The code crosses a boundary that short addresses cannot. */
	c->program.start = (c->program.sets == A64 ? UINT64_C(0xffff800000000000) : 0) +
			   0x10020000 - 4 * pick(w, 100);
	c->program.traces_waits = c->features & WAITS;
	c->program.has_transactions = c->features & TRANSACTIONS;
	c->unit.world = w;
	c->unit.most_uncommitted =
		c->features & SPECULATION ? depths[pick(w, HWT_COUNT(depths))] : 0;
	c->unit.counts_cycles = c->features & CYCLE_COUNTS;
}

void core_walk(struct core *c)
{
	draw_core(c);
	arm_program_write(&c->program, c->w);
	change_context(c);
	synchronize(c);
	unit_packet(&c->unit, TRACE_ON, 1);
	settle_debts(c);
	for (uint64_t steps = 100 + pick(c->w, 5000); steps; steps--)
		step(c);
	while (c->is_at_target)
		step(c);
	unit_commit_all(&c->unit);
}
