#include "analysis/lines/follow.h"

struct frame {
	const struct hwt_site *site;		 /* the latest that it ran */
	const struct hwt_site_function *foreign; /* the function whose code that was, if another */
	bool is_inlined;
};

struct thread {
	const struct hwt_line_ops *ops;
	HWT_VEC(struct frame) frames;
	size_t in_memory; /* how many of them have a frame of their own there */
	uint64_t running; /* the time that has been reported */
	uint64_t state[]; /* that of `ops` */
};

struct follower {
	struct hwt_sites *sites;
	const struct hwt_line_ops *ops;
	void *context;
	bool has_times;
};

static void thread_fini(void *state)
{
	struct thread *t = state;

	if (t->ops)
		t->ops->state_fini(t->state);
	hwt_vec_fini(&t->frames);
}

/* Charges a site in the top frame with the time that has passed since this was last done. */
static enum hwt_status add_time(const struct follower *f, struct thread *t,
				const struct hwt_call_thread *thread, const struct hwt_site *site,
				struct hwt_error *err)
{
	struct hwt_line_cost cost = { .running = thread->spent->running - t->running };

	if (hwt_likely(!f->has_times || !cost.running))
		return HWT_OK;
	t->running += cost.running;
	return site ? f->ops->work(f->context, t->state, site, cost, err) : HWT_OK;
}

/* ---- Calls ---- */

/* `own` is a site in the revealed function. */
static const struct hwt_site *site_returned_to(const struct follower *f,
					       const struct hwt_flow_event *event,
					       const struct hwt_site *own)
{
	if (!event || event->kind != HWT_FLOW_BRANCH || !(event->branch.flags & HWT_BRANCH_RETURN))
		return own;

	struct hwt_location call = event->branch.to;
	call.offset--;

	const struct hwt_site *site = hwt_site_at(f->sites, &call);
	const struct hwt_site *seen = hwt_site_seen_from(f->sites, site, own);
	return seen && seen != own && site->inlined_at ? site : seen;
}

/* The caller may not have run in the selection, so the stack in memory is asked first. */
static const struct hwt_site *call_site(const struct follower *f, const struct thread *t,
					const struct hwt_call_thread *thread,
					const struct hwt_site *own)
{
	const struct hwt_site *latest = t->frames.items[t->frames.count - 1].site;
	const struct hwt_frames *frames = &thread->in_memory->frames;

	if (own->inlined_at)
		return hwt_site_seen_from(f->sites, own->inlined_at, latest);
	if (hwt_current_call(thread)->shares_frame || t->in_memory >= frames->count ||
	    !frames->items[t->in_memory].caller.image)
		return latest;
	return hwt_site_seen_from(
		f->sites, hwt_site_at(f->sites, &frames->items[t->in_memory].caller), latest);
}

static enum hwt_status enter(void *context, void *state, const struct hwt_call_thread *thread,
			     struct hwt_error *err)
{
	const struct hwt_call *call = hwt_current_call(thread);
	const struct follower *f = context;
	const struct hwt_site *own = hwt_site_somewhere_in(f->sites, call->function, call->inlined);
	struct thread *t = state;
	bool is_revealed = call->entry == HWT_REVEALED;

	if (!own)
		return hwt_no_memory(err);

	struct hwt_line_call entered = { own->owner, call->entry,
					 call->inlined || (is_revealed && call->is_continued),
					 NULL };
	if (is_revealed || t->frames.count) {
		entered.from = is_revealed ? site_returned_to(f, thread->event, own)
					   : call_site(f, t, thread, own);
		if (!entered.from)
			return hwt_no_memory(err);
	}
	if (!is_revealed)
		HWT_TRY(add_time(f, t, thread, entered.from, err));
	t->ops = f->ops;
	t->in_memory += !call->shares_frame;
	HWT_TRY(hwt_vec_add(&t->frames, ((struct frame){ own, NULL, entered.is_inlined }), err));
	return f->ops->enter(f->context, t->state, &entered, err);
}

static enum hwt_status leave(void *context, void *state, const struct hwt_call_thread *thread,
			     const struct hwt_ended_call *ended, struct hwt_error *err)
{
	const struct follower *f = context;
	struct thread *t = state;
	const struct frame *frame = &t->frames.items[--t->frames.count];

	HWT_TRY(add_time(f, t, thread, frame->site, err));
	t->in_memory -= !ended->call.shares_frame;
	f->ops->leave(t->state, frame->is_inlined,
		      (struct hwt_line_cost){ ended->cost.instructions,
					      f->has_times ? ended->cost.running : 0 });
	return HWT_OK;
}

static enum hwt_status drop(void *context, void *state, struct hwt_error *err)
{
	const struct follower *f = context;

	return f->ops->drop(f->context, ((struct thread *)state)->state, err);
}

/* ---- Instructions ---- */

static HWT_COLD enum hwt_status add_foreign_code(const struct follower *f, struct thread *t,
						 const struct hwt_site *site,
						 struct hwt_line_cost cost, struct hwt_error *err)
{
	struct frame *frame = &t->frames.items[t->frames.count - 1];
	const struct hwt_line_call call = { site->owner,
					    frame->foreign == site->owner ? HWT_UNSEEN : HWT_SEEN,
					    .from = frame->site };

	HWT_TRY(f->ops->enter(f->context, t->state, &call, err));
	HWT_TRY(f->ops->work(f->context, t->state, site, cost, err));
	f->ops->leave(t->state, false, cost);
	frame->foreign = site->owner;
	return HWT_OK;
}

static enum hwt_status add_run(void *context, void *state, const struct hwt_call_thread *thread,
			       const struct hwt_run *run, struct hwt_error *err)
{
	const struct follower *f = context;
	struct thread *t = state;
	struct frame *frame = hwt_vec_last(&t->frames);

	for (struct hwt_run rest = *run; frame && rest.insns;) {
		struct hwt_line_cost cost = { 0 };
		const struct hwt_site *site = hwt_sites_split(f->sites, &rest, &cost.instructions);

		if (!site)
			return hwt_no_memory(err);
		if (hwt_unlikely(site->owner != frame->site->owner)) {
			HWT_TRY(add_foreign_code(f, t, site, cost, err));
			continue;
		}
		frame->site = site;
		frame->foreign = NULL;
		HWT_TRY(add_time(f, t, thread, site, err));
		HWT_TRY(f->ops->work(f->context, t->state, site, cost, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_follow_lines(struct hwt_flow *flow, struct hwt_sites *sites,
				 const struct hwt_line_ops *ops, void *context,
				 struct hwt_error *err)
{
	const struct hwt_call_ops calls = { .state_size = sizeof(struct thread) + ops->state_size,
					    .state_fini = thread_fini,
					    .enter = enter,
					    .leave = leave,
					    .run = add_run,
					    .drop = drop,
					    .wants_every_call = true };
	struct follower f = { sites, ops, context, hwt_resolution_of(flow->recording).has_times };

	sites->has_inline = flow->options.has_inline;
	HWT_TRY(hwt_aggregate_one(flow, (struct hwt_aggregator){ &f, .calls = &calls }, err));
	return hwt_sites_label(sites, err);
}
