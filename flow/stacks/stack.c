#include "flow/stacks/stack.h"

/* An 8 MiB stack has room for half as many. One that outgrows this starts afresh. */
#define DEEPEST HWT_BIT(20)
#define MOST_SUSPENDED 65536
#define NOT_FOUND SIZE_MAX

/* The frame that setjmp returned into. */
struct setjmp_frame {
	size_t index;
	uint64_t serial;
};

/* One event's work on one stack: the flow is about to be at `address`. */
struct move {
	struct hwt_stack_tracker *tracker;
	struct hwt_stack *stack;
	uint64_t address;
	const struct hwt_function *function;
	bool is_entry;
};

static struct hwt_frame *top(const struct move *m)
{
	return &m->stack->frames.items[m->stack->frames.count - 1];
}

static void push(const struct move *m, struct hwt_frame frame, enum hwt_visibility how)
{
	const struct hwt_stack_observer *observer = &m->tracker->observer;

	if (!hwt_vec_push(&m->stack->frames, frame))
		m->tracker->out_of_memory = true;
	else if (observer->enter)
		observer->enter(m->tracker->observer.context, m->stack, how);
}

static void pop_to(const struct move *m, size_t count, enum hwt_visibility how)
{
	const struct hwt_stack_observer *observer = &m->tracker->observer;

	for (; m->stack->frames.count > count; m->stack->frames.count--) {
		if (observer->leave)
			observer->leave(m->tracker->observer.context, m->stack, how);
	}
}

static void drop(const struct move *m)
{
	pop_to(m, 0, HWT_UNSEEN);
	if (m->tracker->observer.drop)
		m->tracker->observer.drop(m->tracker->observer.context, m->stack);
}

static void enter(const struct move *m, enum hwt_frame_kind kind, uint64_t return_address,
		  const struct hwt_location *caller)
{
	if (hwt_unlikely(m->stack->frames.count >= DEEPEST))
		drop(m);
	push(m,
	     (struct hwt_frame){ m->function, kind, false, return_address, *caller,
				 ++m->stack->serial },
	     HWT_SEEN);
}

static void infer(const struct move *m, enum hwt_visibility how)
{
	push(m,
	     (struct hwt_frame){ .function = m->function,
				 .kind = HWT_FRAME_INFERRED,
				 .serial = ++m->stack->serial },
	     how);
}

static void start_afresh(const struct move *m)
{
	drop(m);
	infer(m, HWT_UNSEEN);
}

/* The flow went back into a frame older than any that was seen. */
static void reveal(const struct move *m)
{
	pop_to(m, 0, HWT_SEEN);
	infer(m, HWT_REVEALED);
}

/* Makes the top frame that of the function that now runs. */
static void sync_top(const struct move *m)
{
	if (!m->stack->frames.count) {
		infer(m, HWT_UNSEEN);
	} else if (top(m)->function != m->function) {
		struct hwt_frame frame = *top(m);

		pop_to(m, m->stack->frames.count - 1, HWT_SEEN);
		frame.function = m->function;
		frame.serial = ++m->stack->serial;
		push(m, frame, m->is_entry || !frame.function->symbol ? HWT_SEEN : HWT_UNSEEN);
	}
}

static size_t find_return(const struct hwt_frames *frames, uint64_t address)
{
	size_t index = frames->count;

	while (index-- && frames->items[index].return_address != address)
		continue;
	return index;
}

/* Leaves the frame that returns to the address, and all above it. */
static bool return_through(const struct move *m)
{
	size_t index = m->address ? find_return(&m->stack->frames, m->address) : NOT_FOUND;

	if (index == NOT_FOUND)
		return false;
	pop_to(m, index, HWT_SEEN);
	sync_top(m);
	return true;
}

/* ---- longjmp and exceptions ---- */

static void note_setjmp(const struct move *m)
{
	struct setjmp_frame *saved = hwt_map_obtain(&m->stack->setjmps, m->address, 0,
						    &m->tracker->arena, sizeof(*saved));

	if (saved)
		*saved = (struct setjmp_frame){ m->stack->frames.count - 1, top(m)->serial };
}

static bool return_to_setjmp(const struct move *m)
{
	const struct setjmp_frame *saved = hwt_map_get(&m->stack->setjmps, m->address, 0);
	const struct hwt_frames *frames = &m->stack->frames;

	if (!saved || saved->index >= frames->count ||
	    frames->items[saved->index].serial != saved->serial)
		return false;
	pop_to(m, saved->index + 1, HWT_SEEN);
	return true;
}

/* Goes back to the nearest frame of the function, passing over the `skipped` innermost. */
static bool unwind(const struct move *m, size_t skipped)
{
	const struct hwt_frames *frames = &m->stack->frames;

	for (size_t index = frames->count - hwt_min(skipped, frames->count); index--;) {
		if (frames->items[index].function == m->function) {
			pop_to(m, index + 1, HWT_SEEN);
			return true;
		}
	}
	return false;
}

/* ---- Coroutines ---- */

static struct hwt_frames copy_frames(const struct move *m)
{
	struct hwt_frames copy = { 0 };

	hwt_vec_each(frame, &m->stack->frames)
		m->tracker->out_of_memory |= !hwt_vec_push(&copy, *frame);
	return copy;
}

static void suspend(const struct move *m)
{
	if (m->stack->suspended.count == MOST_SUSPENDED)
		return;

	struct hwt_frames copy = copy_frames(m);
	if (!hwt_vec_push(&m->stack->suspended, copy)) {
		m->tracker->out_of_memory = true;
		hwt_vec_fini(&copy);
	}
}

/*
 * Goes back to a suspended stack that returns to the address. If several of the first `candidates`
 * do, it takes the one that has waited longest, as schedulers mostly choose.
 */
static bool resume(const struct move *m, size_t candidates, bool at_any_depth)
{
	struct hwt_frames *suspended = m->stack->suspended.items;

	for (size_t i = 0; i < candidates; i++) {
		struct hwt_frames chosen = suspended[i];
		const struct hwt_frame *top = hwt_vec_last(&chosen);
		size_t index = at_any_depth || (top && top->return_address == m->address)
				       ? find_return(&chosen, m->address)
				       : NOT_FOUND;

		if (index == NOT_FOUND)
			continue;
		memmove(&suspended[i], &suspended[i + 1],
			(--m->stack->suspended.count - i) * sizeof(*suspended));
		drop(m);
		for (size_t outer = 0; outer < index; outer++)
			push(m, chosen.items[outer], HWT_UNSEEN);
		hwt_vec_fini(&chosen);
		sync_top(m);
		return true;
	}
	return false;
}

/* On arm64, swapcontext calls setcontext for the second half of its work. */
static void switch_context(const struct move *m)
{
	struct hwt_frames *frames = &m->stack->frames;
	size_t earlier = m->stack->suspended.count;

	if (frames->count > 1 && top(m)[-1].function->role == HWT_ROLE_SWAPCONTEXT)
		pop_to(m, frames->count - 1, HWT_SEEN);
	if (top(m)->function->role == HWT_ROLE_SWAPCONTEXT)
		suspend(m);
	else if (return_to_setjmp(m))
		return;
	if (resume(m, earlier, false) || resume(m, m->stack->suspended.count, false))
		return;
	drop(m);
	infer(m, m->is_entry ? HWT_SEEN : HWT_UNSEEN);
}

/* ---- Virtual machines ---- */

/* A VM entry or exit. Each side goes on with the frames that it had, and never sees the other's. */
static void switch_sides(const struct move *m)
{
	struct hwt_stack *stack = m->stack;
	struct hwt_frames waiting = stack->other_side;

	stack->other_side = copy_frames(m);
	stack->is_in_guest = !stack->is_in_guest;
	drop(m);
	hwt_vec_each(frame, &waiting)
		push(m, *frame, HWT_UNSEEN);
	hwt_vec_fini(&waiting);
}

/* ---- Branches ---- */

/* A return that no call explains, or a jump into another function. */
static void follow_unmatched(const struct move *m, bool is_return)
{
	enum hwt_role role = top(m)->function->role;
	bool unwinds = is_return || role == HWT_ROLE_UNWIND || role == HWT_ROLE_UNWIND_RESUME;

	if (role == HWT_ROLE_SWAPCONTEXT || role == HWT_ROLE_SETCONTEXT) {
		switch_context(m);
	} else if (is_return && m->function->role == HWT_ROLE_RET_FROM_FORK) {
		start_afresh(m);
		top(m)->has_no_caller = true;
	} else if (m->is_entry) {
		sync_top(m);
	} else if (!return_to_setjmp(m)) {
		/* All nameless code of a file looks like one function, so a jump into it
		 * does not show that the stack was unwound. */
		if (((unwinds || m->function->symbol) &&
		     unwind(m, role == HWT_ROLE_UNWIND_RESUME ? 2 : 0)))
			return;
		if (unwinds && top(m)->function->symbol && role != HWT_ROLE_NONE)
			reveal(m);
		else if (is_return)
			start_afresh(m);
		else
			sync_top(m);
	}
}

static void on_return(const struct move *m)
{
	struct hwt_frame *frame = top(m);
	enum hwt_role role = frame->function->role;
	bool switches = role == HWT_ROLE_SWAPCONTEXT || role == HWT_ROLE_SETCONTEXT;

	if (hwt_likely(frame->return_address == m->address && !switches)) {
		pop_to(m, m->stack->frames.count - 1, HWT_SEEN);
		sync_top(m);
		if (role == HWT_ROLE_SETJMP)
			note_setjmp(m);
	} else if (switches) {
		switch_context(m);
	} else if (frame->kind == HWT_FRAME_HANDLER) {
		frame->kind = HWT_FRAME_SIGRETURN;
		sync_top(m);
	} else if (role == HWT_ROLE_NONE &&
		   (return_through(m) || resume(m, m->stack->suspended.count, true))) {
		return;
	} else if (frame->kind == HWT_FRAME_INFERRED && !m->is_entry) {
		reveal(m);
	} else {
		follow_unmatched(m, true);
	}
}

static void on_call(const struct move *m, const struct hwt_branch *branch, uint64_t return_address)
{
	/* Code calls into itself to fetch its own address, or as a retpoline. */
	bool is_inward = m->address == return_address ||
			 (m->function == top(m)->function && m->function->symbol && !m->is_entry);

	if (!is_inward)
		enter(m, HWT_FRAME_CALL, return_address, &branch->from);
}

/* The thread is in the trace again. `left_at` says where that would be if nothing had happened. */
static void reenter_trace(const struct move *m, enum hwt_absence absence,
			  struct hwt_location left_at)
{
	const uint64_t longest_system_call = 4; /* which the kernel may run again */
	bool handler_ended = m->stack->frames.count && top(m)->kind == HWT_FRAME_SIGRETURN &&
			     m->address != left_at.address;

	if (handler_ended) {
		left_at = top(m)->caller;
		left_at.address = top(m)->return_address;
		pop_to(m, m->stack->frames.count - 1, HWT_SEEN);
	}
	if (!m->stack->frames.count ||
	    left_at.address - m->address <= (absence == HWT_IN_KERNEL ? longest_system_call : 0))
		sync_top(m);
	else if (absence != HWT_JUST_STOPPED && return_through(m))
		return;
	else if (absence != HWT_JUST_STOPPED &&
		 (m->is_entry || (absence == HWT_IN_KERNEL && !m->function->symbol)))
		enter(m, HWT_FRAME_HANDLER, left_at.address, &left_at);
	else if (!handler_ended || !unwind(m, 0))
		start_afresh(m);
}

/* A fault's handler may skip the instruction, or go on at a fixup in the same function. */
static bool resumes_interrupted_function(const struct move *m)
{
	return m->stack->frames.count && top(m)->kind != HWT_FRAME_SIGRETURN &&
	       top(m)->function == m->function && m->function->symbol && !m->is_entry;
}

static void leave_kernel(const struct move *m)
{
	const struct hwt_frames *frames = &m->stack->frames;
	size_t index = frames->count;

	while (index-- && frames->items[index].kind != HWT_FRAME_EXCEPTION)
		continue;
	if (index == NOT_FOUND && m->address == HWT_TAIL_CHAIN) {
		drop(m);
		return;
	}
	if (index == NOT_FOUND) {
		if (frames->items->has_no_caller)
			start_afresh(m);
		else
			reveal(m);
		return;
	}

	struct hwt_location left_at = frames->items[index].caller;
	left_at.address = frames->items[index].return_address;
	pop_to(m, index, HWT_SEEN);
	if (m->address == HWT_TAIL_CHAIN)
		m->stack->left_at = left_at;
	else if (!resumes_interrupted_function(m))
		reenter_trace(m, HWT_IN_KERNEL, left_at);
}

static void follow(const struct move *m, const struct hwt_branch *branch, uint64_t next)
{
	unsigned flags = branch->flags;
	bool changes_level = flags & (HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT);

	if (hwt_unlikely(changes_level) && branch->from.address == HWT_TAIL_CHAIN)
		enter(m, HWT_FRAME_EXCEPTION, m->stack->left_at.address, &m->stack->left_at);
	else if (hwt_unlikely(changes_level) && (flags & HWT_BRANCH_CALL))
		enter(m, HWT_FRAME_EXCEPTION, next, &branch->from);
	else if (hwt_unlikely(changes_level))
		leave_kernel(m);
	else if (flags & HWT_BRANCH_CALL)
		on_call(m, branch, next);
	else if (flags & HWT_BRANCH_RETURN)
		on_return(m);
	else if (m->function != top(m)->function)
		follow_unmatched(m, false);
}

static void leave_trace(struct hwt_stack *stack, enum hwt_absence absence, struct hwt_location from,
			uint64_t back_at)
{
	stack->absence = absence;
	stack->left_at = from;
	stack->left_at.offset += back_at - from.address;
	stack->left_at.address = back_at;
}

HWT_INLINE struct move move_to(struct hwt_stack_tracker *tracker, struct hwt_stack *stack,
			       const struct hwt_origin *origin, const struct hwt_location *location)
{
	const struct hwt_cached_function *found =
		hwt_function_cache_find(&tracker->functions, location);
	struct move m = { tracker, stack, location->address, found->function, found->is_entry };

	if (hwt_unlikely(origin->task.space != stack->space)) { /* an exec */
		stack->space = origin->task.space;
		drop(&m);
	}
	return m;
}

void hwt_stack_branch(struct hwt_stack_tracker *tracker, struct hwt_stack *stack,
		      const struct hwt_origin *origin, const struct hwt_branch *branch)
{
	unsigned flags = branch->flags,
		 kind = flags & ~(unsigned)(HWT_BRANCH | HWT_BRANCH_END | HWT_BRANCH_IN_TX);
	uint64_t next = flags & HWT_BRANCH_ASYNC || !kind ? branch->from.address : stack->at;

	if (!(flags & HWT_BRANCH_END) || branch->to.address) {
		struct move m = move_to(tracker, stack, origin, &branch->to);
		const struct hwt_function *before = stack->frames.count ? top(&m)->function : NULL;
		bool crosses = hwt_location_is_in_guest(&branch->to) != stack->is_in_guest;

		if (hwt_unlikely(crosses))
			switch_sides(&m);
		if (hwt_unlikely(flags & HWT_BRANCH_BEGIN) && !crosses)
			reenter_trace(&m, stack->absence ? stack->absence : HWT_JUST_STOPPED,
				      stack->left_at);
		else if (hwt_likely(before && !crosses))
			follow(&m, branch, next);
		else
			sync_top(&m);
		stack->changed_function = m.function != before && !(flags & HWT_BRANCH_BEGIN);
		stack->absence = HWT_PRESENT;
		stack->at = next = m.address;
	}
	if (hwt_likely(!(flags & HWT_BRANCH_END)))
		return;

	/* An address filter ends the trace at a branch out of a function; other stops fall
	 * anywhere. */
	if (kind & (HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT | HWT_BRANCH_ASYNC))
		leave_trace(stack, HWT_IN_KERNEL, branch->from, next);
	else
		leave_trace(stack,
			    stack->changed_function || (kind & HWT_BRANCH_CALL) ? HWT_IN_UNSEEN_CODE
										: HWT_JUST_STOPPED,
			    branch->from, next);
}

void hwt_stack_run(struct hwt_stack_tracker *tracker, struct hwt_stack *stack,
		   const struct hwt_origin *origin, const struct hwt_run *run)
{
	/* No branch led here: one function fell into the next, or the kernel switched to this
	 * thread. */
	if (hwt_unlikely(run->start.address != stack->at || !stack->frames.count ||
			 hwt_function_cache_find(&tracker->functions, &run->start)->function !=
				 hwt_stack_top(stack)->function)) {
		struct move m = move_to(tracker, stack, origin, &run->start);

		if (hwt_location_is_in_guest(&run->start) != stack->is_in_guest)
			switch_sides(&m);
		if (run->start.address == stack->at || !unwind(&m, 0))
			sync_top(&m);
	}
	stack->at = run->start.address + run->size;
	stack->changed_function = false;
}

void hwt_stack_gap(struct hwt_stack_tracker *tracker, struct hwt_stack *stack,
		   const struct hwt_gap *gap)
{
	bool is_in_guest = hwt_location_is_in_guest(&gap->where);

	if (is_in_guest && !stack->is_in_guest)
		switch_sides(&(struct move){ .tracker = tracker, .stack = stack });
	if (gap->cause <= HWT_GAP_MISMATCHED_CODE || gap->cause == HWT_GAP_GUEST)
		leave_trace(stack, HWT_IN_UNSEEN_CODE, gap->where, gap->where.address);
	else if (is_in_guest) /* the host's frames cannot have changed */
		drop(&(struct move){ .tracker = tracker, .stack = stack });
	else
		hwt_stack_drop(tracker, stack);
}

void hwt_stack_ensure_top(struct hwt_stack_tracker *tracker, struct hwt_stack *stack,
			  const struct hwt_function *function)
{
	sync_top(&(struct move){ tracker, stack, stack->at, function, false });
}

void hwt_stack_apply_summary(struct hwt_stack_tracker *tracker, struct hwt_stack *stack,
			     const struct hwt_call_summary *summary)
{
	for (size_t i = 0; i < summary->frame_count; i++) {
		const struct hwt_summary_frame *open = &hwt_summary_frames(summary)[i];
		struct hwt_frame frame = { .function =
						   hwt_summary_nodes(summary)[open->node].function,
					   .kind = HWT_FRAME_CALL,
					   .return_address = open->return_address,
					   .caller = open->caller,
					   .serial = ++stack->serial };

		tracker->out_of_memory |= !hwt_vec_push(&stack->frames, frame);
	}
	stack->at = summary->next_address;
	stack->changed_function = summary->changed_function;
}

void hwt_stack_drop(struct hwt_stack_tracker *tracker, struct hwt_stack *stack)
{
	drop(&(struct move){ .tracker = tracker, .stack = stack });
	stack->other_side.count = 0;
}

void hwt_stack_fini(struct hwt_stack *stack)
{
	hwt_vec_each(frames, &stack->suspended)
		hwt_vec_fini(frames);
	hwt_vec_fini(&stack->suspended);
	hwt_vec_fini(&stack->frames);
	hwt_vec_fini(&stack->other_side);
	hwt_map_fini(&stack->setjmps);
}

void hwt_stack_tracker_fini(struct hwt_stack_tracker *tracker)
{
	hwt_function_cache_fini(&tracker->functions);
	hwt_arena_fini(&tracker->arena);
}
