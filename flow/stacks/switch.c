#include "flow/stacks/switch.h"

#include "flow/stacks/code.h"

/* How long Intel PT is taken to go without a timestamp while it runs, in nanoseconds. */
#define LONGEST_STEP 100000

static struct hwt_suspended *suspended_of(const struct hwt_move *m)
{
	return &m->thread->process->suspended;
}

static struct hwt_landing landing_of(const struct hwt_move *m)
{
	return (struct hwt_landing){ *m->to, m->function,
				     m->frames->count ? hwt_move_top(m)->function : NULL,
				     m->thread->mode, m->thread->time };
}

/* ---- Putting a stack aside, and taking one up ---- */

/* Whether the thread's present may in truth lie before a time that came earlier in the merge. */
static bool may_precede(const struct hwt_move *m, uint64_t time)
{
	/* CoreSight's flow has the time of the next timestamp. PT's has that of the last. */
	if (m->tracker->flow->recording->metadata.protocol == HWT_PROTOCOL_CS_ETM)
		return m->thread->time_before <= time;
	return m->thread->time <= time + LONGEST_STEP;
}

static void offer_to_others(const struct hwt_move *m, const struct hwt_suspension *suspension)
{
	hwt_vec_each(thread, &m->thread->process->threads) {
		struct hwt_resumption *base = (*thread)->base;

		if (base && base->is_tentative && base->suspended == suspended_of(m) &&
		    may_precede(m, base->landing.time))
			hwt_resumption_offer(base, suspension);
	}
}

/* Leaves the stack empty. The log holds the result's reference. NULL if memory ran out. */
static struct hwt_suspension *suspend(const struct hwt_move *m, size_t own)
{
	const struct hwt_landing landing = landing_of(m);
	struct hwt_resumption *base = m->thread->base;

	if (base)
		hwt_resumption_settle(&m->tracker->store, base);

	struct hwt_suspension *suspension =
		hwt_suspend(suspended_of(m), m->frames, base, &landing, own);
	if (base)
		base->is_suspended = true;
	if (base && !(suspension && suspension->base))
		hwt_resumption_decide(&m->tracker->store, base);
	hwt_resumption_release(&m->tracker->store, &m->thread->base);
	if (suspension) {
		hwt_move_log(m,
			     (struct hwt_stack_change){ HWT_STACK_SUSPEND, .size = sizeof(void *) },
			     &suspension);
		offer_to_others(m, suspension);
	}
	m->frames->count = 0;
	m->thread->has_switched = true;
	return suspension;
}

/*
 * Makes the frame that the resumption is running the stack's only one, with its callers if known.
 */
static void enter_base(const struct hwt_move *m, const struct hwt_function *function)
{
	struct hwt_tracked_thread *thread = m->thread;
	const struct hwt_saved_frame *known = thread->base->known;
	struct hwt_frame frame = { function, HWT_FRAME_INFERRED, thread->base->is_new,
				   .serial = 0 };
	size_t count = 1;

	for (const struct hwt_saved_frame *outer = known; outer && outer->outer;
	     outer = outer->outer)
		count++;
	if (!hwt_vec_reserve(m->frames, count)) {
		m->tracker->out_of_memory = true;
		return;
	}
	m->frames->count = count;
	if (known)
		hwt_resumption_release(&m->tracker->store, &thread->base);
	else
		m->frames->items[0] = frame;
	for (; known; known = known->outer)
		m->frames->items[--count] = known->frame;
	hwt_move_top(m)->function = function;
	hwt_vec_each(entered, m->frames)
		entered->serial = ++thread->stack.serial;
}

/* Takes over the reference. The resumption is NULL if memory ran out. */
static void resume(const struct hwt_move *m, struct hwt_resumption *resumption)
{
	if (!resumption)
		return;
	resumption->references++;
	hwt_move_log(m, (struct hwt_stack_change){ HWT_STACK_RESUME, .size = sizeof(void *) },
		     &resumption);
	m->tracker->has_resumption = m->thread->has_switched = true;
	m->thread->base = resumption;
	enter_base(m, resumption->frames.items->function);
}

/* `own` as for hwt_suspend(). */
static void switch_stacks(const struct hwt_move *m, size_t own)
{
	const struct hwt_landing landing = landing_of(m);

	suspend(m, own);
	resume(m, hwt_resume(suspended_of(m), &landing));
}

bool hwt_switch_to_waiting(const struct hwt_move *m)
{
	const struct hwt_landing landing = landing_of(m);
	const struct hwt_resume_point *point = hwt_find_waiting(suspended_of(m), &landing, true);
	size_t returning = hwt_move_find_return(m);

	if (!point)
		return false;
	switch_stacks(m, returning != HWT_NO_FRAME && returning ? returning - 1
								: hwt_move_find_setjmp(m));
	return true;
}

void hwt_switch_to_unknown(const struct hwt_move *m)
{
	const struct hwt_landing landing = landing_of(m);
	struct hwt_suspension *previous = suspend(m, HWT_NO_FRAME);
	struct hwt_resumption *resumption = hwt_resume_unknown(suspended_of(m), &landing);
	struct hwt_location call;

	if (!previous || !resumption)
		return;
	resumption->previous = previous;
	previous->references++;

	/* A coroutine starts at a function, or at a stub that leads to one. */
	if (m->is_entry || (!hwt_code_follows_call(m->to, m->thread->mode, &call) &&
			    hwt_code_is_stub(m->to, m->thread->mode))) {
		resumption->is_new = resumption->frames.items->has_no_caller = true;
		resumption->entry = m->is_entry ? HWT_SEEN : HWT_UNSEEN;
	}
	resume(m, resumption);
}

/* ---- Functions that leave the stack first, and then call the scheduler ---- */

static void note_leaver(const struct hwt_move *m, const struct hwt_function *function)
{
	m->tracker->out_of_memory |=
		!hwt_map_put(&m->tracker->leavers, function->id, 0, m->tracker);
}

/* Suspends the frames up to the one at `index`, which goes on as the first of its own stack. */
static void split(const struct hwt_move *m, size_t index)
{
	size_t count = m->frames->count;

	m->frames->count = index + 1;
	suspend(m, HWT_NO_FRAME);
	m->frames->items[index] = (struct hwt_frame){ m->frames->items[index].function,
						      HWT_FRAME_INFERRED, .has_no_caller = true };
	for (; index < count; index++)
		hwt_move_push(m, m->frames->items[index], HWT_UNSEEN);
}

void hwt_switch_before_call(const struct hwt_move *m)
{
	struct hwt_frame *top = hwt_move_top(m);

	top->has_called = true;
	if (top->return_address && hwt_map_get(&m->tracker->leavers, top->function->id, 0))
		split(m, m->frames->count - 1);
}

static void split_at_landing(const struct hwt_move *m)
{
	size_t index = hwt_move_find_return(m);

	if (index == HWT_NO_FRAME || index == m->frames->count - 1 ||
	    m->frames->items[index].function->role != HWT_ROLE_LOADS_STACK)
		return;
	note_leaver(m, m->frames->items[index].function);
	split(m, index);
}

/*
 * Such a function is known by the first switch to where it would return. Until then its callers
 * have stayed on the stack, of this thread or of another, or have been suspended along with it.
 */
static void find_leavers(const struct hwt_move *m)
{
	struct hwt_tracked_process *process = m->thread->process;
	const struct hwt_landing landing = landing_of(m);

	split_at_landing(m);
	if (hwt_map_get(&m->tracker->landings, (uintptr_t)process, m->to->address))
		return;
	m->tracker->out_of_memory |=
		!hwt_map_put(&m->tracker->landings, (uintptr_t)process, m->to->address, process);
	hwt_vec_each(thread, &process->threads) {
		struct hwt_move other = hwt_move_in_place(m->tracker, *thread);

		other.to = m->to;
		if ((*thread)->process == process)
			split_at_landing(&other);
	}

	const struct hwt_resume_point *point = hwt_find_waiting(suspended_of(m), &landing, true);
	if (point && point->callee && point->inner_frames > 1)
		note_leaver(m, point->callee);
}

/* ---- Telling a switch from a jump within the stack ---- */

/* The branch leads to where the frame at `index` returns, and no other stack is known to. */
static void return_or_switch(const struct hwt_move *m, size_t index)
{
	if (!suspended_of(m)->is_complete && index == m->frames->count - 1 &&
	    !hwt_move_top(m)->has_called) {
		switch_stacks(m, HWT_NO_FRAME);
	} else {
		hwt_move_pop_to(m, index);
		hwt_move_sync_top(m);
	}
}

/* The branch leads to no return address that is known. */
static bool switch_to_label(const struct hwt_move *m)
{
	const struct hwt_landing landing = landing_of(m);
	enum hwt_role role = hwt_move_top(m)->function->role;
	bool unwinds = role == HWT_ROLE_UNWIND || role == HWT_ROLE_UNWIND_RESUME;
	size_t own = hwt_move_find_function(m, 1);
	bool is_in_caller = own != HWT_NO_FRAME && own == m->frames->count - 2;
	bool is_in_stack = own != HWT_NO_FRAME ||
			   (m->thread->base && hwt_resumption_distance(m->thread->base, &landing));

	if (!unwinds && (is_in_caller || !is_in_stack) &&
	    (hwt_find_waiting(suspended_of(m), &landing, false) ||
	     (is_in_caller && !suspended_of(m)->is_complete)))
		switch_stacks(m, HWT_NO_FRAME);
	else if (is_in_stack || (unwinds && !m->thread->has_switched))
		return false;
	else
		hwt_switch_to_unknown(m);
	return true;
}

bool hwt_switch_after_load(const struct hwt_move *m)
{
	if (m->is_entry) {
		hwt_switch_to_unknown(m);
		return true;
	}
	find_leavers(m);
	if (hwt_switch_to_waiting(m))
		return true;

	size_t returning = hwt_move_find_return(m);
	if (returning == HWT_NO_FRAME)
		return hwt_move_find_setjmp(m) == HWT_NO_FRAME && switch_to_label(m);
	return_or_switch(m, returning);
	return true;
}

/* ---- Going back into frames from before the switch ---- */

/* If the frames have been shown already, what a return reveals can only hold from now on. */
static void reopen_base(const struct hwt_move *m, bool is_expected)
{
	struct hwt_resumption *old = m->thread->base;

	if (old && (!old->is_decided || (old->known && is_expected)))
		return;

	struct hwt_resumption *late =
		hwt_resume_late(suspended_of(m), old, m->frames->items->function);
	hwt_move_drop(m);
	resume(m, late);
}

/* Leaves `count` frames that the base's resumption has just stepped out of. */
static void leave_base(const struct hwt_move *m, size_t count)
{
	while (count--)
		hwt_move_log(m, (struct hwt_stack_change){ HWT_STACK_LEAVE, .how = HWT_SEEN },
			     NULL);
	enter_base(m, m->function);
}

bool hwt_switch_is_expected(const struct hwt_move *m)
{
	const struct hwt_landing landing = landing_of(m);

	return m->frames->count == 1 && m->thread->base &&
	       hwt_resumption_expects(m->thread->base, &landing);
}

void hwt_switch_return_to_base(const struct hwt_move *m)
{
	const struct hwt_landing landing = landing_of(m);
	bool is_expected = hwt_switch_is_expected(m);
	struct hwt_location call;

	/*
	 * A coroutine's first function, or a signal handler, returns to code that never called it.
	 */
	if (!is_expected && (m->is_entry || !hwt_code_follows_call(m->to, landing.mode, &call))) {
		hwt_move_sync_top(m);
		return;
	}
	reopen_base(m, is_expected);
	if (!m->thread->base)
		return;
	hwt_resumption_return(&m->tracker->store, m->thread->base, &landing);
	leave_base(m, 1);
}

bool hwt_switch_unwind_to_base(const struct hwt_move *m)
{
	const struct hwt_landing landing = landing_of(m);
	size_t distance = m->thread->base ? hwt_resumption_distance(m->thread->base, &landing) : 0;

	if (!distance)
		return false;
	hwt_move_pop_to(m, 1);
	reopen_base(m, true);
	if (m->thread->base) {
		hwt_resumption_unwind(&m->tracker->store, m->thread->base, &landing);
		leave_base(m, distance);
	}
	return true;
}
