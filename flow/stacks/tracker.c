#include "flow/stacks/tracker.h"

#include "flow/stacks/resolution.h"
#include "flow/stacks/switch.h"

/* An 8 MiB stack has room for half as many. One that outgrows this starts afresh. */
#define DEEPEST HWT_BIT(20)

static void enter(const struct hwt_move *m, enum hwt_frame_kind kind, uint64_t return_address,
		  const struct hwt_location *caller)
{
	if (hwt_unlikely(m->frames->count >= DEEPEST))
		hwt_move_drop(m);
	hwt_move_push(m,
		      (struct hwt_frame){ m->function, kind, .return_address = return_address,
					  .caller = *caller },
		      HWT_SEEN);
}

static void start_afresh(const struct hwt_move *m)
{
	hwt_move_drop(m);
	hwt_move_infer(m, HWT_UNSEEN);
}

/* The flow went back into a frame older than any that was seen. */
static void reveal(const struct hwt_move *m)
{
	hwt_move_pop_to(m, 0);
	hwt_move_infer(m, HWT_REVEALED);
}

/* Leaves the frame that returns to the address, and all above it. */
static bool return_through(const struct hwt_move *m)
{
	size_t index = hwt_move_find_return(m);

	if (index == HWT_NO_FRAME)
		return false;
	hwt_move_pop_to(m, index);
	hwt_move_sync_top(m);
	return true;
}

/* Goes back to the frame at `index`, unless that is HWT_NO_FRAME. */
static bool unwind_to(const struct hwt_move *m, size_t index)
{
	if (index != HWT_NO_FRAME)
		hwt_move_pop_to(m, index + 1);
	return index != HWT_NO_FRAME;
}

/* Goes back to the nearest frame of the function, passing over the `skipped` innermost. */
static bool unwind(const struct hwt_move *m, size_t skipped)
{
	return unwind_to(m, hwt_move_find_function(m, skipped)) || hwt_switch_unwind_to_base(m);
}

/* A VM entry or exit. Each side goes on with the frames that it had, and never sees the other's. */
static void switch_sides(const struct hwt_move *m)
{
	struct hwt_tracked_thread *thread = m->thread;
	struct hwt_frames waiting = thread->other_side;

	thread->other_side = *m->frames;
	*m->frames = (struct hwt_frames){ 0 };
	thread->is_in_guest = !thread->is_in_guest;
	hwt_move_drop(m);
	hwt_vec_each(frame, &waiting)
		hwt_move_push(m, *frame, HWT_UNSEEN);
	hwt_vec_fini(&waiting);
}

/* ---- Branches ---- */

static bool is_unwinder(const struct hwt_function *function)
{
	return function->role == HWT_ROLE_UNWIND || function->role == HWT_ROLE_UNWIND_RESUME;
}

/* The flow went on in a function that is not on the stack, and not at its start. */
static void follow_unexplained(const struct hwt_move *m, bool is_return)
{
	bool is_unwinding = is_unwinder(hwt_move_top(m)->function);

	if (is_unwinding && !m->thread->has_switched)
		reveal(m);
	else if (!is_return && !is_unwinding)
		hwt_move_sync_top(m);
	else if (hwt_may_switch(m))
		hwt_switch_to_unknown(m);
	else
		start_afresh(m);
}

/* A return that no call explains, or a jump into another function. */
static void follow_unmatched(const struct hwt_move *m, bool is_return)
{
	const struct hwt_function *from = hwt_move_top(m)->function;

	/* A file's nameless code looks like one function, so a jump into it shows no unwinding. */
	bool may_unwind = is_return || is_unwinder(from) || m->function->symbol;

	if (is_return && m->function->role == HWT_ROLE_RET_FROM_FORK) {
		start_afresh(m);
		hwt_move_top(m)->has_no_caller = true;
	} else if (m->is_entry) {
		hwt_move_sync_top(m);
	} else if (!unwind_to(m, hwt_move_find_setjmp(m)) &&
		   !(may_unwind && unwind(m, from->role == HWT_ROLE_UNWIND_RESUME ? 2 : 0))) {
		follow_unexplained(m, is_return);
	}
}

static void on_return(const struct hwt_move *m)
{
	struct hwt_frame *frame = hwt_move_top(m);
	const struct hwt_function *from = frame->function;

	if (hwt_likely(frame->return_address == m->to->address) ||
	    (m->frames->count > 1 &&
	     hwt_frame_returns_to(frame, frame - 1, m->to->address, m->function))) {
		bool is_setjmp = from->role == HWT_ROLE_SETJMP || frame->was_setjmp;

		hwt_move_pop_to(m, m->frames->count - 1);
		hwt_move_sync_top(m);
		if (is_setjmp)
			hwt_move_note_setjmp(m);
	} else if (frame->kind == HWT_FRAME_HANDLER) {
		frame->kind = HWT_FRAME_SIGRETURN;
		hwt_move_sync_top(m);
	} else if (m->frames->count == 1 && m->thread->has_switched && hwt_may_switch(m)) {
		hwt_switch_return_to_base(m);
	} else if (!is_unwinder(from) &&
		   (return_through(m) || (hwt_may_switch(m) && hwt_switch_to_waiting(m)))) {
		return;
	} else if (frame->kind == HWT_FRAME_INFERRED && !m->is_entry) {
		reveal(m);
	} else {
		follow_unmatched(m, true);
	}
}

/* False unless the branch at `from` loads another stack. */
HWT_INLINE bool follow_switch(const struct hwt_move *m, const struct hwt_location *from)
{
	const struct hwt_function *running = hwt_move_top(m)->function;

	return hwt_unlikely(running->role || !running->symbol) && hwt_may_switch(m) &&
	       hwt_function_cache_switches(&m->tracker->functions, from) &&
	       hwt_switch_after_load(m);
}

static void on_return_or_jump(const struct hwt_move *m, const struct hwt_branch *branch)
{
	if (follow_switch(m, &branch->from))
		return;
	if (branch->flags & HWT_BRANCH_RETURN)
		on_return(m);
	else if (hwt_switch_is_expected(m))
		hwt_switch_return_to_base(m);
	else
		follow_unmatched(m, false);
}

/*
 * A function can end by calling the one after it, if that does not return. A label at which x86
 * code pops its own address has a symbol too.
 */
static HWT_COLD bool starts_next_function(const struct hwt_move *m)
{
	const uint8_t pop = 0x58, all_but_register = 0xf8;

	if (!m->is_entry || !hwt_function_real_symbol(m->function))
		return false;

	struct hwt_cursor code = hwt_image_code(m->to->image, m->to->offset);
	return m->thread->mode >= HWT_MODE_A64 || (hwt_cursor_u8(&code) & all_but_register) != pop;
}

static void on_call(const struct hwt_move *m, const struct hwt_branch *branch,
		    uint64_t return_address)
{
	const struct hwt_function *from = hwt_move_top(m)->function;

	/* Code calls into itself to fetch its own address, or as a retpoline. */
	if ((m->to->address == return_address && !starts_next_function(m)) ||
	    (m->function == from && from->symbol && !m->is_entry))
		return;
	if (hwt_unlikely(from->role == HWT_ROLE_LOADS_STACK) && hwt_may_switch(m))
		hwt_switch_before_call(m);
	enter(m, HWT_FRAME_CALL, return_address, &branch->from);
}

/* The thread is in the trace again. `left_at` says where that would be if nothing had happened. */
static void reenter_trace(const struct hwt_move *m, enum hwt_absence absence,
			  struct hwt_location left_at)
{
	const uint64_t longest_system_call = 4; /* which the kernel may run again */
	bool handler_ended = m->frames->count && hwt_move_top(m)->kind == HWT_FRAME_SIGRETURN &&
			     m->to->address != left_at.address;

	if (handler_ended) {
		left_at = hwt_move_top(m)->caller;
		left_at.address = hwt_move_top(m)->return_address;
		hwt_move_pop_to(m, m->frames->count - 1);

		/* An emulator cannot tell where a branch led if a signal came straight after. */
		if (m->frames->count && m->to->address != left_at.address &&
		    m->function != m->thread->last_handler && follow_switch(m, &left_at))
			return;
	} else if (m->is_entry) {
		m->thread->last_handler = m->function;
	}
	if (!m->frames->count || left_at.address - m->to->address <=
					 (absence == HWT_IN_KERNEL ? longest_system_call : 0))
		hwt_move_sync_top(m);
	else if (absence != HWT_JUST_STOPPED && return_through(m))
		return;
	else if (absence != HWT_JUST_STOPPED && hwt_switch_is_expected(m))
		hwt_switch_return_to_base(m);
	else if (absence != HWT_JUST_STOPPED &&
		 (m->is_entry || (absence == HWT_IN_KERNEL && !m->function->symbol)))
		enter(m, HWT_FRAME_HANDLER, left_at.address, &left_at);
	else if (!handler_ended || !unwind(m, 0))
		start_afresh(m);
}

/* A fault's handler may skip the instruction, or go on at a fixup in the same function. */
static bool resumes_interrupted_function(const struct hwt_move *m)
{
	return m->frames->count && hwt_move_top(m)->kind != HWT_FRAME_SIGRETURN &&
	       hwt_move_top(m)->function == m->function && m->function->symbol && !m->is_entry;
}

static void leave_kernel(const struct hwt_move *m)
{
	const struct hwt_frames *frames = m->frames;
	size_t index = frames->count;

	while (index-- && frames->items[index].kind != HWT_FRAME_EXCEPTION)
		continue;
	if (index == HWT_NO_FRAME && m->to->address == HWT_TAIL_CHAIN) {
		hwt_move_drop(m);
		return;
	}
	if (index == HWT_NO_FRAME) {
		if (frames->items->has_no_caller || m->thread->has_switched)
			start_afresh(m);
		else
			reveal(m);
		return;
	}

	struct hwt_location left_at = frames->items[index].caller;
	left_at.address = frames->items[index].return_address;
	hwt_move_pop_to(m, index);
	if (m->to->address == HWT_TAIL_CHAIN)
		m->thread->left_at = left_at;
	else if (!resumes_interrupted_function(m))
		reenter_trace(m, HWT_IN_KERNEL, left_at);
}

static void follow(const struct hwt_move *m, const struct hwt_branch *branch, uint64_t next)
{
	unsigned flags = branch->flags;
	bool changes_level = flags & (HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT);

	if (hwt_unlikely(changes_level) && branch->from.address == HWT_TAIL_CHAIN)
		enter(m, HWT_FRAME_EXCEPTION, m->thread->left_at.address, &m->thread->left_at);
	else if (hwt_unlikely(changes_level) && (flags & HWT_BRANCH_CALL))
		enter(m, HWT_FRAME_EXCEPTION, next, &branch->from);
	else if (hwt_unlikely(changes_level))
		leave_kernel(m);
	else if (flags & HWT_BRANCH_CALL)
		on_call(m, branch, next);
	else if ((flags & HWT_BRANCH_RETURN) || m->function != hwt_move_top(m)->function)
		on_return_or_jump(m, branch);
}

static void leave_trace(struct hwt_tracked_thread *thread, enum hwt_absence absence,
			struct hwt_location from, uint64_t back_at)
{
	thread->absence = absence;
	thread->left_at = from;
	thread->left_at.offset += back_at - from.address;
	thread->left_at.address = back_at;
}

/* ---- Processes ---- */

/* NULL if memory ran out. */
static struct hwt_tracked_process *obtain_process(struct hwt_tracker *tracker,
						  const struct hwt_space *space)
{
	struct hwt_tracked_process *process = hwt_map_obtain(&tracker->processes, (uintptr_t)space,
							     0, &tracker->arena, sizeof(*process));

	tracker->out_of_memory |= !process;
	return process;
}

/* Marks the processes that the flow has only some threads of, or has them out of order. */
static void find_unseen_threads(struct hwt_tracker *tracker, const struct hwt_stream *stream)
{
	const struct hwt_flow *flow = tracker->flow;
	bool has_no_order =
		flow->options.per_thread || (!hwt_resolution_of(flow->recording).has_times &&
					     flow->plan.streams.list.count > 1);

	hwt_map_each(entry, &flow->recording->history.timelines) {
		hwt_vec_each(task, &((const struct hwt_timeline *)entry->value)->tasks) {
			const struct hwt_origin origin = { stream, .task = *task };
			bool is_unseen =
				(has_no_order && task->tid != task->pid) ||
				!hwt_selection_admits_thread(&flow->options.selection, &origin);
			struct hwt_tracked_process *process =
				is_unseen ? obtain_process(tracker, task->space) : NULL;

			if (process)
				process->has_unseen_threads = true;
		}
	}
}

static bool starts_program(const struct hwt_location *location)
{
	return location->image && hwt_image_load(location->image) == HWT_IMAGE_LOADED &&
	       location->image->found.elf.entry == location->offset;
}

static void join_process(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread)
{
	thread->process = NULL;

	struct hwt_tracked_process *process = obtain_process(tracker, thread->space);
	if (!thread->space || tracker->flow->recording->history.guest.is_present)
		return;
	if (process && hwt_vec_push(&process->threads, thread)) {
		process->suspended.store = &tracker->store;
		process->suspended.has_threads = process->threads.count > 1;
		thread->process = process;
	} else {
		tracker->out_of_memory = true;
	}
}

/* The thread is new, or has called exec, or its process has not yet left the kernel. */
static HWT_COLD void arrive(const struct hwt_move *m, const struct hwt_origin *origin)
{
	struct hwt_tracked_thread *thread = m->thread;

	if (!m->tracker->processes.count)
		find_unseen_threads(m->tracker, origin->stream);
	if (origin->task.space != thread->space) {
		thread->space = origin->task.space;
		hwt_move_drop(m);
		join_process(m->tracker, thread);
	}
	if (hwt_may_switch(m) && !thread->process->has_run) {
		thread->process->has_run = true;
		thread->process->suspended.is_complete =
			starts_program(m->to) && !thread->process->has_unseen_threads;
	}
}

/* ---- Events ---- */

/* Returning the move would copy it in wide loads, which stall on the narrow stores before them. */
HWT_INLINE void start_move(struct hwt_move *m, struct hwt_tracker *tracker,
			   struct hwt_tracked_thread *thread, const struct hwt_origin *origin,
			   const struct hwt_location *location)
{
	const struct hwt_cached_function *found =
		hwt_function_cache_find(&tracker->functions, location);

	*m = (struct hwt_move){ tracker,  thread,	   &thread->stack.frames,
				location, found->function, found->is_entry };
	if (hwt_unlikely(origin->task.space != thread->space ||
			 (thread->process && !thread->process->has_run)))
		arrive(m, origin);
}

static void take_branch(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread,
			const struct hwt_origin *origin, const struct hwt_branch *branch)
{
	unsigned flags = branch->flags,
		 kind = flags & ~(unsigned)(HWT_BRANCH | HWT_BRANCH_END | HWT_BRANCH_IN_TX);
	uint64_t next = flags & HWT_BRANCH_ASYNC || !kind ? branch->from.address : thread->at;

	if (!(flags & HWT_BRANCH_END) || branch->to.address) {
		struct hwt_move m;

		start_move(&m, tracker, thread, origin, &branch->to);

		const struct hwt_function *before =
			thread->stack.frames.count ? hwt_move_top(&m)->function : NULL;
		bool crosses = hwt_location_is_in_guest(&branch->to) != thread->is_in_guest;

		if (hwt_unlikely(crosses))
			switch_sides(&m);
		if (hwt_unlikely(flags & HWT_BRANCH_BEGIN) && !crosses)
			reenter_trace(&m, thread->absence ? thread->absence : HWT_JUST_STOPPED,
				      thread->left_at);
		else if (hwt_likely(before && !crosses))
			follow(&m, branch, next);
		else
			hwt_move_sync_top(&m);
		thread->changed_function = m.function != before && !(flags & HWT_BRANCH_BEGIN);
		thread->absence = HWT_PRESENT;
		thread->at = next = m.to->address;
	}
	if (hwt_likely(!(flags & HWT_BRANCH_END)))
		return;

	/*
	 * An address filter ends the trace at a branch out of a function; other stops fall
	 * anywhere.
	 */
	if (kind & (HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT | HWT_BRANCH_ASYNC))
		leave_trace(thread, HWT_IN_KERNEL, branch->from, next);
	else
		leave_trace(thread,
			    thread->changed_function || (kind & HWT_BRANCH_CALL)
				    ? HWT_IN_UNSEEN_CODE
				    : HWT_JUST_STOPPED,
			    branch->from, next);
}

void hwt_tracker_branch(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread,
			const struct hwt_origin *origin, const struct hwt_branch *branch)
{
	const struct hwt_frame *top = hwt_stack_top(&thread->stack);

	/* Most of a cursor's branches are jumps within a function. */
	if (!(branch->flags & ~(unsigned)(HWT_BRANCH | HWT_BRANCH_CONDITIONAL)) && top &&
	    origin->task.space == thread->space &&
	    hwt_function_cache_find(&tracker->functions, &branch->to)->function == top->function) {
		thread->changed_function = false;
		thread->absence = HWT_PRESENT;
		thread->at = branch->to.address;
	} else {
		take_branch(tracker, thread, origin, branch);
	}
}

void hwt_tracker_run(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread,
		     const struct hwt_origin *origin, const struct hwt_run *run)
{
	/*
	 * No branch led here: one function fell into the next, or the kernel switched to this
	 * thread.
	 */
	if (hwt_unlikely(run->start.address != thread->at || !thread->stack.frames.count ||
			 hwt_function_cache_find(&tracker->functions, &run->start)->function !=
				 hwt_stack_top(&thread->stack)->function)) {
		struct hwt_move m;

		start_move(&m, tracker, thread, origin, &run->start);
		if (hwt_location_is_in_guest(&run->start) != thread->is_in_guest)
			switch_sides(&m);
		if (run->start.address == thread->at || !unwind(&m, 0))
			hwt_move_sync_top(&m);
	}
	thread->at = run->start.address + run->size;
	thread->mode = run->mode;
	thread->changed_function = false;
}

/* The process may have switched stacks unseen. */
static void doubt_suspensions(const struct hwt_tracked_thread *thread)
{
	if (thread->process)
		thread->process->suspended.is_complete = false;
}

void hwt_tracker_gap(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread,
		     const struct hwt_gap *gap)
{
	const struct hwt_move m = hwt_move_in_place(tracker, thread);
	bool is_in_guest = hwt_location_is_in_guest(&gap->where);

	/* Another source's bytes have no place in the thread's flow, so its frames stay. */
	if (gap->cause == HWT_GAP_UNKNOWN_SOURCE) {
		doubt_suspensions(thread);
		return;
	}
	if (is_in_guest && !thread->is_in_guest)
		switch_sides(&m);
	if (gap->cause <= HWT_GAP_MISMATCHED_CODE || gap->cause == HWT_GAP_GUEST)
		leave_trace(thread, HWT_IN_UNSEEN_CODE, gap->where, gap->where.address);
	else if (is_in_guest) /* the host's frames cannot have changed */
		hwt_move_drop(&m);
	else
		hwt_tracker_lose(tracker, thread);
}

void hwt_tracker_summary(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread,
			 const struct hwt_call_summary *summary)
{
	struct hwt_move m = hwt_move_in_place(tracker, thread);

	/*
	 * A thread's clocks on two CPUs may disagree so far that its stack was dropped meanwhile.
	 */
	m.function = hwt_summary_nodes(summary)->function;
	hwt_move_sync_top(&m);
	tracker->out_of_memory |= !hwt_stack_push_summary(&thread->stack, summary);
	thread->at = summary->next_address;
	thread->changed_function = summary->changed_function;
}

void hwt_tracker_lose(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread)
{
	const struct hwt_move m = hwt_move_in_place(tracker, thread);

	hwt_move_drop(&m);
	thread->other_side.count = 0;
	doubt_suspensions(thread);
}

void hwt_tracked_thread_fini(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread)
{
	hwt_resumption_release(&tracker->store, &thread->base);
	hwt_vec_fini(&thread->stack.frames);
	hwt_vec_fini(&thread->other_side);
	hwt_map_fini(&thread->setjmps);
}

void hwt_tracker_fini(struct hwt_tracker *tracker)
{
	hwt_map_each(entry, &tracker->processes)
		hwt_vec_fini(&((struct hwt_tracked_process *)entry->value)->threads);
	hwt_suspended_store_fini(&tracker->store);
	hwt_map_fini(&tracker->processes);
	hwt_map_fini(&tracker->landings);
	hwt_map_fini(&tracker->leavers);
	hwt_buffer_fini(&tracker->log);
	hwt_function_cache_fini(&tracker->functions);
	hwt_arena_fini(&tracker->arena);
}
