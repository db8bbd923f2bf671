#include "analysis/crash/thread_ends.h"

#include "analysis/crash/code.h"

/* All goes backwards here: "before" is in the trace's order, and so is met later. */
struct thread {
	struct hwt_thread_end end;
	enum {
		SEEKS_END,
		SEEKS_PC,
		SEEKS_SYSCALL,
		SEEKS_SIGNAL,	/* that started the handler */
		SEEKS_LAST_RUN, /* before the departure */
		IS_KNOWN,
	} phase;

	/* It went on where no code is, which is no gap if it had faulted there. */
	bool needs_sigreturn;
	uint64_t resumed_at; /* after the departure that will be met next */
};

struct walk {
	const struct hwt_thread_end_search *search;
	bool user_only;
	struct hwt_idset pids, tids;
	struct hwt_selection selection; /* it borrows those */
	struct hwt_flow_cursor *cursor;
	HWT_VEC(struct thread) threads;
	size_t known;
	bool was_paused;	 /* so what any thread did after that is unknown */
	struct hwt_idset absent; /* the same for these threads */
};

static void walk_fini(struct walk *w)
{
	hwt_flow_cursor_destroy(&w->cursor);
	hwt_idset_fini(&w->pids);
	hwt_idset_fini(&w->tids);
	hwt_idset_fini(&w->absent);
	hwt_vec_fini(&w->threads);
}

void hwt_thread_ends_fini(struct hwt_thread_ends *ends)
{
	hwt_vec_fini(ends);
}

enum hwt_status hwt_thread_ends_open(struct hwt_flow *flow, const struct hwt_selection *selection,
				     struct hwt_flow_cursor **cursor, struct hwt_error *err)
{
	const struct hwt_flow_cursor_options options = { .wants_runs = true,
							 .hw_events = HWT_HW_EVENTS_FAULT,
							 .wants_absences = true,
							 .is_seekable = true,
							 .selection = selection };

	HWT_TRY(hwt_flow_cursor_create(flow, &options, cursor, err));
	hwt_flow_cursor_seek_end(*cursor);
	return HWT_OK;
}

bool hwt_thread_end_add_earlier(struct hwt_thread_end *end, const struct hwt_flow_event *event)
{
	const unsigned no_jump =
		HWT_BRANCH_BEGIN | HWT_BRANCH_ASYNC | HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT;
	bool is_adjacent = !end->has_met_branch && hwt_departure_is_exception(&end->departure);

	if (event->kind == HWT_FLOW_HW_EVENT && is_adjacent)
		end->fault = (enum hwt_fault)event->hw_event.value;
	if (event->kind == HWT_FLOW_BRANCH && is_adjacent && !(event->branch.flags & no_jump))
		end->jump = event->branch;
	if (event->kind == HWT_FLOW_RUN)
		end->departure.mode = event->run.mode;
	end->has_met_branch |= event->kind == HWT_FLOW_BRANCH;
	return event->kind == HWT_FLOW_RUN;
}

static bool is_kernel(const struct walk *w, uint64_t address)
{
	return !w->user_only && address > INT64_MAX;
}

/* Whether the event shows nothing of the thread's own code. */
static bool is_in_kernel(const struct walk *w, const struct hwt_flow_event *event)
{
	const struct hwt_branch *branch = &event->branch;

	if (event->kind == HWT_FLOW_RUN)
		return is_kernel(w, event->run.start.address);
	if (event->kind == HWT_FLOW_GAP)
		return is_kernel(w, event->gap.where.address);
	if (event->kind == HWT_FLOW_BRANCH)
		return ((branch->flags & HWT_BRANCH_BEGIN) || is_kernel(w, branch->from.address)) &&
		       ((branch->flags & HWT_BRANCH_END) || is_kernel(w, branch->to.address));
	return true;
}

static bool is_departure(const struct walk *w, const struct hwt_flow_event *event)
{
	const unsigned kinds = HWT_BRANCH_ASYNC | HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT;
	const struct hwt_branch *branch = &event->branch;

	return event->kind == HWT_FLOW_BRANCH && (branch->flags & kinds) &&
	       ((branch->flags & HWT_BRANCH_END) || is_kernel(w, branch->to.address));
}

static void settle(struct walk *w, struct thread *thread)
{
	thread->phase = IS_KNOWN;
	w->known++;
}

static void lose(struct walk *w, struct thread *thread)
{
	thread->end.departure.branch.flags = 0;
	settle(w, thread);
}

/*
 * A signal that was blocked comes when its handler returns, or when it is unblocked: some C
 * libraries block all signals while they raise one.
 */
static void judge_departure(struct walk *w, struct thread *thread)
{
	const struct hwt_departure *departure = &thread->end.departure;
	enum hwt_system_call call =
		hwt_departure_is_syscall(departure)
			? hwt_system_call_at(&departure->branch.from, departure->mode)
			: HWT_SYSCALL_OTHER;
	uint64_t wanted = w->search->pc;

	if (wanted && !hwt_departure_resumes_at(departure, wanted))
		thread->phase = SEEKS_PC;
	else if (!wanted && call == HWT_SYSCALL_SIGRETURN)
		thread->phase = SEEKS_SIGNAL;
	else if (!wanted && thread->needs_sigreturn)
		lose(w, thread);
	else if (!wanted && call == HWT_SYSCALL_SIGPROCMASK)
		thread->phase = SEEKS_SYSCALL;
	else
		settle(w, thread);
	thread->needs_sigreturn = false;
}

static bool is_sought(const struct thread *thread, const struct hwt_departure *departure)
{
	if (thread->phase == SEEKS_SIGNAL)
		return !hwt_departure_resumes_at(departure, thread->resumed_at);
	return thread->phase != SEEKS_SYSCALL || hwt_departure_is_syscall(departure);
}

static void seek(struct walk *w, struct thread *thread, const struct hwt_flow_event *event)
{
	const struct hwt_departure departure = { *event->origin, event->branch,
						 thread->end.departure.mode };

	if (is_departure(w, event) && is_sought(thread, &departure)) {
		thread->end = (struct hwt_thread_end){
			departure, .was_handled = thread->phase == SEEKS_SIGNAL ||
						  (thread->phase == SEEKS_PC &&
						   hwt_departure_is_exception(&departure))
		};
		thread->phase = SEEKS_LAST_RUN;
	} else if (event->kind == HWT_FLOW_GAP && event->gap.cause == HWT_GAP_NO_MAPPING &&
		   thread->phase == SEEKS_END) {
		thread->needs_sigreturn = true;
	} else if (event->kind == HWT_FLOW_GAP || (thread->phase == SEEKS_END && !w->search->pc)) {
		lose(w, thread);
	} else if (event->kind == HWT_FLOW_BRANCH && !is_departure(w, event)) {
		thread->resumed_at = event->branch.to.address;
	}
}

static void take(struct walk *w, struct thread *thread, const struct hwt_flow_event *event)
{
	if (!thread->end.departure.origin.stream) {
		thread->end.departure.origin = *event->origin;
		if (w->was_paused || hwt_idset_has(&w->absent, event->origin->task.tid))
			lose(w, thread);
	}
	if (thread->phase == SEEKS_LAST_RUN) {
		if (hwt_thread_end_add_earlier(&thread->end, event))
			judge_departure(w, thread);
	} else if (thread->phase != IS_KNOWN && !is_in_kernel(w, event)) {
		seek(w, thread, event);
	}
}

static enum hwt_status note_break(struct walk *w, const struct hwt_sideband_event *event,
				  struct hwt_error *err)
{
	w->was_paused |= event->kind == HWT_SIDEBAND_PAUSE;
	return event->kind == HWT_SIDEBAND_UNTRACED && !hwt_idset_has(&w->absent, event->tid)
		       ? hwt_idset_add(&w->absent, event->tid, err)
		       : HWT_OK;
}

static enum hwt_status step_back(struct walk *w, struct hwt_error *err)
{
	const struct hwt_thread_end_search *search = w->search;
	uint64_t left = search->most_events ? search->most_events : UINT64_MAX;

	for (struct hwt_flow_event event;
	     left-- && (!search->thread_count || w->known < search->thread_count);) {
		HWT_TRY(hwt_flow_cursor_prev(w->cursor, &event, err));
		if (event.kind == HWT_FLOW_END)
			break;
		if (event.kind == HWT_FLOW_SIDEBAND) {
			HWT_TRY(note_break(w, event.sideband, err));
			continue;
		}

		struct thread *thread = hwt_vec_obtain(&w->threads, event.thread);
		if (!thread)
			return hwt_no_memory(err);
		take(w, thread, &event);
	}
	return HWT_OK;
}

enum hwt_status hwt_thread_ends_find(struct hwt_flow *flow,
				     const struct hwt_thread_end_search *search,
				     struct hwt_thread_ends *ends, struct hwt_error *err)
{
	struct walk w HWT_CLEANUP(walk_fini) = { search,
						 .user_only = flow->recording->metadata.user_only };

	if (search->tid != HWT_NONE)
		HWT_TRY(hwt_idset_add(&w.tids, search->tid, err));
	else if (search->pid != HWT_NONE)
		HWT_TRY(hwt_idset_add(&w.pids, search->pid, err));
	w.selection = (struct hwt_selection){ .pids = w.pids, .tids = w.tids };
	HWT_TRY(hwt_thread_ends_open(flow, &w.selection, &w.cursor, err));
	HWT_TRY(step_back(&w, err));
	hwt_vec_each(thread, &w.threads) {
		if (thread->phase == IS_KNOWN)
			HWT_TRY(hwt_vec_add(ends, thread->end, err));
	}
	return HWT_OK;
}
