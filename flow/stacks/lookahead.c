#include "flow/stacks/lookahead.h"

#include "flow/stacks/backlog.h"
#include "flow/stacks/tracker.h"

/*
 * How far a resumption is waited on. The measure is about the bytes that wait, but leaves out all
 * that depends on which worker decoded what, so the answer is the same for any number of them.
 * The limit on real bytes is for flow that has little else, such as a long loop with many times.
 */
#define FURTHEST HWT_MIB(16)
#define MOST_BYTES HWT_MIB(40)
#define RESUMPTION_SIZE 512

struct thread {
	struct hwt_tracked_thread tracked; /* as of the last event that was put */
	struct hwt_stack stack;		   /* as of the last that was applied */
};

struct hwt_lookahead {
	struct hwt_backlog backlog;
	struct hwt_tracker tracker;
	struct hwt_stacks stacks;
	HWT_VEC(struct thread *) threads;
	struct hwt_arena arena;

	uint64_t position; /* how much has been put in the backlog, by that measure */
	bool has_all_branches, has_ended;

	const struct hwt_stack_event *passing; /* an event that need not wait */
	const struct hwt_resumption *awaited;  /* by the oldest in the backlog */
	struct hwt_stack_event item;
	struct hwt_cursor changes; /* still to be applied */
};

struct hwt_lookahead *hwt_lookahead_create(const struct hwt_flow *flow,
					   struct hwt_stack_observer observer)
{
	struct hwt_lookahead *l = aligned_alloc(_Alignof(struct hwt_lookahead), sizeof(*l));

	if (!l)
		return NULL;
	*l = (struct hwt_lookahead){
		.tracker = { flow, .store.observer = &l->stacks.observer },
		.stacks = { .observer = observer, .store = &l->tracker.store },
	};
	return l;
}

void hwt_lookahead_destroy(struct hwt_lookahead **handle)
{
	struct hwt_lookahead *l = *handle;

	if (!l)
		return;

	l->has_ended = true;
	do
		hwt_changes_discard(&l->tracker.store, l->changes);
	while (hwt_lookahead_next(l));
	hwt_backlog_fini(&l->backlog);
	hwt_vec_each(thread, &l->threads) {
		hwt_tracked_thread_fini(&l->tracker, &(*thread)->tracked);
		hwt_vec_fini(&(*thread)->stack.frames);
	}
	hwt_tracker_fini(&l->tracker);
	hwt_vec_fini(&l->threads);
	hwt_vec_fini(&l->stacks.by_thread);
	hwt_arena_fini(&l->arena);
	free(l);
	*handle = NULL;
}

struct hwt_stack *hwt_lookahead_stack(const struct hwt_lookahead *l, size_t thread)
{
	return l->stacks.by_thread.items[thread];
}

/* ---- Going in ---- */

static HWT_COLD enum hwt_status add_threads(struct hwt_lookahead *l, size_t last,
					    struct hwt_error *err)
{
	while (l->threads.count <= last) {
		struct thread *thread = hwt_arena_alloc(&l->arena, sizeof(*thread));

		if (!thread)
			return hwt_no_memory(err);
		thread->stack.thread = thread->tracked.stack.thread = l->threads.count;
		HWT_TRY(hwt_vec_add(&l->stacks.by_thread, &thread->stack, err));
		HWT_TRY(hwt_vec_add(&l->threads, thread, err));
	}
	return HWT_OK;
}

HWT_INLINE void track(struct hwt_lookahead *l, const struct hwt_flow_event *event,
		      const struct hwt_call_summary *summary)
{
	struct hwt_tracked_thread *thread = &l->threads.items[event->thread]->tracked;

	if (hwt_unlikely(event->origin->time > thread->time)) {
		thread->time_before = thread->time;
		thread->time = event->origin->time;
	}
	if (summary)
		hwt_tracker_summary(&l->tracker, thread, summary);
	else if (event->kind == HWT_FLOW_RUN)
		hwt_tracker_run(&l->tracker, thread, event->origin, &event->run);
	else if (event->kind == HWT_FLOW_BRANCH)
		hwt_tracker_branch(&l->tracker, thread, event->origin, &event->branch);
	else if (event->kind == HWT_FLOW_GAP)
		hwt_tracker_gap(&l->tracker, thread, &event->gap);
	else if (hwt_flow_event_is_absence(event))
		hwt_tracker_lose(&l->tracker, thread);
}

/* Notes where the log's resumptions are. False if all are decided already. */
static bool place_resumptions(struct hwt_lookahead *l, struct hwt_cursor log)
{
	bool must_wait = false;

	for (struct hwt_resumption *resumption; (resumption = hwt_changes_next_resumption(&log));) {
		resumption->position = l->position;
		l->position += RESUMPTION_SIZE +
			       resumption->candidates.count * sizeof(struct hwt_candidate) +
			       resumption->frames.count * sizeof(struct hwt_frame);
		must_wait |= !resumption->is_decided;
	}
	l->tracker.has_resumption = false;
	return must_wait;
}

static enum hwt_status hold_back(struct hwt_lookahead *l, const struct hwt_stack_event *item,
				 struct hwt_cursor log, struct hwt_error *err)
{
	const struct hwt_call_summary *summary = item->summary;

	l->position += hwt_cursor_left(&log);
	if (summary)
		l->position += (size_t)((const char *)hwt_summary_end(summary) -
					(const char *)(hwt_summary_nodes(summary) + 1));
	else if (l->has_all_branches)
		l->position += sizeof(uint64_t);
	return hwt_backlog_put(&l->backlog, item, log) ? HWT_OK : hwt_no_memory(err);
}

/* If the event need not wait, its changes become the ones to apply. */
HWT_INLINE enum hwt_status put(struct hwt_lookahead *l, const struct hwt_flow_event *event,
			       const struct hwt_call_summary *summary, bool *is_ready,
			       struct hwt_error *err)
{
	l->tracker.log.size = 0;
	if (hwt_likely(event->thread != HWT_NO_THREAD)) {
		if (hwt_unlikely(event->thread >= l->threads.count))
			HWT_TRY(add_threads(l, event->thread, err));
		track(l, event, summary);
		HWT_TRY(hwt_tracker_check(&l->tracker, err));
	} else if (event->kind == HWT_FLOW_END) {
		l->has_ended = true;
	}

	struct hwt_cursor log = hwt_cursor_of(&l->tracker.log);
	*is_ready = !(l->tracker.has_resumption && place_resumptions(l, log)) && !l->backlog.first;
	if (hwt_unlikely(!*is_ready))
		return hold_back(l, &(struct hwt_stack_event){ *event, summary }, log, err);
	l->changes.at = log.at;
	l->changes.end = log.end;
	return HWT_OK;
}

enum hwt_status hwt_lookahead_put(struct hwt_lookahead *l, const struct hwt_stack_event *item,
				  struct hwt_error *err)
{
	bool is_ready;

	HWT_TRY(put(l, &item->event, item->summary, &is_ready, err));
	l->passing = is_ready ? item : NULL;
	return HWT_OK;
}

/* ---- Coming out ---- */

static bool is_worth_waiting(const struct hwt_lookahead *l, const struct hwt_resumption *resumption)
{
	return !resumption->is_decided && !l->has_ended &&
	       l->position - resumption->position < FURTHEST && l->backlog.size < MOST_BYTES;
}

static const struct hwt_stack_event *next_held(struct hwt_lookahead *l)
{
	struct hwt_cursor changes;

	if ((l->awaited && is_worth_waiting(l, l->awaited)) ||
	    !hwt_backlog_peek(&l->backlog, &changes))
		return NULL;

	struct hwt_cursor rest = changes;
	for (struct hwt_resumption *resumption;
	     (resumption = hwt_changes_next_resumption(&rest));) {
		l->awaited = resumption;
		if (is_worth_waiting(l, resumption))
			return NULL;
		hwt_resumption_decide(&l->tracker.store, resumption);
	}
	l->awaited = NULL;
	l->changes = changes;
	hwt_backlog_take(&l->backlog, &l->item);
	return &l->item;
}

const struct hwt_stack_event *hwt_lookahead_next(struct hwt_lookahead *l)
{
	const struct hwt_stack_event *item = l->passing;

	l->passing = NULL;
	return hwt_likely(item || !l->backlog.first) ? item : next_held(l);
}

enum hwt_status hwt_lookahead_apply(struct hwt_lookahead *l, struct hwt_error *err)
{
	if (!hwt_cursor_left(&l->changes))
		return HWT_OK;
	hwt_changes_replay(&l->stacks, &l->changes);
	return l->stacks.out_of_memory ? hwt_no_memory(err) : hwt_tracker_check(&l->tracker, err);
}

enum hwt_status hwt_lookahead_pull(struct hwt_lookahead *l, struct hwt_flow_cursor *cursor,
				   struct hwt_flow_event *event, struct hwt_error *err)
{
	l->has_all_branches = true;
	for (bool is_ready = false; !is_ready;) {
		if (hwt_unlikely(l->backlog.first) && next_held(l)) {
			*event = l->item.event;
			break;
		}
		HWT_TRY(hwt_flow_cursor_next(cursor, event, err));
		HWT_TRY(put(l, event, NULL, &is_ready, err));
	}
	return HWT_OK;
}

void hwt_lookahead_drop_all(struct hwt_lookahead *l)
{
	l->tracker.log.size = 0;
	hwt_vec_each(thread, &l->threads)
		hwt_tracker_lose(&l->tracker, &(*thread)->tracked);
	l->changes = hwt_cursor_of(&l->tracker.log);
	hwt_changes_replay(&l->stacks, &l->changes);
	hwt_suspended_store_fini(&l->tracker.store);
}
