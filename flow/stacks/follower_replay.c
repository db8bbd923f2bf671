/*
 * Enters and leaves each call of a summary. That is several times faster than following its events,
 * for the workers have matched the calls and returns already.
 *
 * A summary lists its calls as they end, and then the open ones. So each one's caller is the next
 * in that order that is one level up, and a caller is entered when its first callee is due.
 */
#include "flow/stacks/follower_state.h"

#define MOST_CALLS (HWT_SUMMARY_CALLS + HWT_SUMMARY_FRAMES)

struct replay {
	struct hwt_call_follower *follower;
	struct hwt_followed_thread *thread;
	const struct hwt_call_summary *summary;
	size_t depth;	       /* of the thread's calls when the summary began */
	uint64_t instructions; /* that have been replayed */

	/* The calls that ended, and then those that are open. Depths count from 1. */
	struct listed_call {
		uint16_t depth, caller;
	} calls[MOST_CALLS];
};

static void find_callers(struct replay *r)
{
	const struct hwt_summary_node *nodes = hwt_summary_nodes(r->summary);
	const struct hwt_summary_call *ended = hwt_summary_calls(r->summary);
	uint16_t depths[HWT_SUMMARY_NODES], latest[HWT_SUMMARY_FRAMES + 1]; /* by node; by depth */
	size_t count = r->summary->call_count;

	depths[0] = latest[0] = 0;
	for (size_t i = 1; i < r->summary->node_count; i++)
		depths[i] = depths[nodes[i].parent] + 1;
	for (uint16_t i = 0; i < r->summary->frame_count; i++) {
		r->calls[count + i] = (struct listed_call){ i + 1, latest[i] };
		latest[i + 1] = (uint16_t)(count + i);
	}
	while (count--) {
		uint16_t depth = depths[ended[count].node];

		r->calls[count] = (struct listed_call){ depth, latest[depth - 1] };
		latest[depth] = (uint16_t)count;
	}
}

/* Brings the thread to a point in the summary. */
HWT_INLINE void advance(struct replay *r, const struct hwt_work *to)
{
	struct hwt_followed_thread *t = r->thread;
	uint64_t instructions = to->instructions - r->instructions;
	uint64_t time = r->summary->end_time - (r->summary->total.running - to->running);

	r->instructions = to->instructions;
	t->view.instructions += instructions;
	t->spent.instructions += instructions;
	if (!r->follower->resolution->has_times) {
		t->view.now = t->spent.running = t->spent.instructions;
		return;
	}
	if (time != t->origin.time) {
		t->origin.time = time;
		t->origin.serial = ++r->follower->serial;
	}
	if (time > t->view.now) {
		t->spent.running += time - t->view.now;
		t->view.now = time;
	}
}

/* With its callers, unless it has been entered. A summary is shallow enough to recurse through. */
static void enter(struct replay *r, size_t index)
{
	const struct hwt_call_summary *summary = r->summary;
	const struct listed_call *call = &r->calls[index];
	const struct hwt_work *start;
	size_t node;

	if (r->thread->calls.count >= r->depth + call->depth)
		return;
	if (r->thread->calls.count + 1 < r->depth + call->depth)
		enter(r, call->caller);
	if (index < summary->call_count) {
		node = hwt_summary_calls(summary)[index].node;
		start = &hwt_summary_calls(summary)[index].start;
	} else {
		node = hwt_summary_frames(summary)[index - summary->call_count].node;
		start = &hwt_summary_frames(summary)[index - summary->call_count].start;
	}
	advance(r, start);
	if (r->follower->status == HWT_OK)
		hwt_follower_enter(r->follower, r->thread,
				   hwt_summary_nodes(summary)[node].function, HWT_SEEN);
}

void hwt_follower_replay(struct hwt_call_follower *f, struct hwt_followed_thread *t,
			 const struct hwt_call_summary *summary)
{
	struct replay r; /* most summaries are too short to be worth zeroing it for */

	r.follower = f;
	r.thread = t;
	r.summary = summary;
	r.depth = t->calls.count;
	r.instructions = 0;
	find_callers(&r);
	for (size_t i = 0; i < summary->call_count && f->status == HWT_OK; i++) {
		enter(&r, i);
		advance(&r, &hwt_summary_calls(summary)[i].end);
		if (f->status == HWT_OK)
			hwt_follower_leave(f, t, HWT_SEEN);
	}
	if (summary->frame_count)
		enter(&r, summary->call_count + summary->frame_count - 1);
	advance(&r, &summary->total);
}
