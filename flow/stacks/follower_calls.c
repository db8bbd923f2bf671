/* Enters and leaves the calls that observers see, and accounts for the cost of each. */
#include "flow/stacks/follower_state.h"

/* Revealed calls start where the base does, but long after, so those are counted apart. */
static void complete_id(struct hwt_call_follower *f, struct hwt_followed_thread *t,
			struct hwt_call *call, const struct hwt_call_account *account)
{
	bool is_new =
		call->first_instruction == account->instructions && call->origin == &t->origin;
	bool is_at_base = call->first_instruction == t->base.first_instruction;

	if (is_new && !hwt_repeats_number(is_at_base ? &t->base_repeats : &t->latest_repeats, call))
		f->status = hwt_no_memory(f->err);
}

static void enter(struct hwt_call_follower *f, struct hwt_followed_thread *t, struct hwt_call call,
		  struct hwt_call_account account)
{
	if (!t->has_base) {
		t->base = (struct hwt_call){ .start = call.start,
					     .first_instruction = account.instructions,
					     .origin = &t->origin };
		t->base_account = (struct hwt_call_account){ .before = account.before,
							     .instructions = account.instructions };
		t->has_base = true;
	}
	if (f->numbers_repeats)
		complete_id(f, t, &call, &account);
	if (!hwt_vec_push(&t->accounts, account) || !hwt_vec_push(&t->calls, call)) {
		f->status = hwt_no_memory(f->err);
		return;
	}
	t->view.calls = t->calls.items;
	t->view.depth = t->calls.count;
	HWT_NOTIFY(f, enter, t->states[i], &t->view)
}

static void describe_source_frame(struct hwt_followed_thread *t, struct hwt_call *call)
{
	const struct hwt_source_frame *frame = hwt_source_frame_of(t->stack, t->calls.count);

	call->inlined = frame->inlined;
	call->is_continued = frame->is_continued;
	call->shares_frame = frame->first != t->calls.count;

	const struct hwt_ended_call *earlier =
		call->inlined && call->is_continued
			? hwt_inlined_call_find(&t->inlined, call, t->calls.count + 1)
			: NULL;
	if (earlier) {
		call->first_instruction = earlier->call.first_instruction;
		call->repeat = earlier->call.repeat;
		call->origin = earlier->call.origin;
	}
}

void hwt_follower_enter(struct hwt_call_follower *f, struct hwt_followed_thread *t,
			const struct hwt_function *function, enum hwt_visibility how)
{
	struct hwt_call call = { function, how, t->view.now, t->view.instructions,
				 .origin = &t->origin };

	if (hwt_unlikely(t->origin.is_excluded || !call.start)) {
		call.start = 0;
		t->has_unstarted_calls = f->options->observers.want_unselected_calls;
	}
	if (f->source.has_inline)
		describe_source_frame(t, &call);
	if (hwt_unlikely(f->resuming) &&
	    !hwt_call_resume(f->resuming, &t->resumed, &t->view, &call, f->resolution->has_times))
		f->status = hwt_no_memory(f->err);
	enter(f, t, call,
	      (struct hwt_call_account){ .before = t->spent,
					 .instructions = t->view.instructions });
}

void hwt_follower_on_enter(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	struct hwt_call_follower *f = context;
	struct hwt_followed_thread *t = f->threads.items[stack->thread];

	if (how == HWT_REVEALED && t->has_base) {
		struct hwt_call_account account = t->base_account;

		t->base.function = hwt_stack_top(stack)->function;
		t->base.entry = how;
		if (f->source.has_inline)
			describe_source_frame(t, &t->base);
		t->base_account.inner = (struct hwt_cost){ 0 };
		enter(f, t, t->base, account);
	} else if (hwt_follower_follows(f, t)) {
		hwt_follower_enter_outer(f, t, stack->frames.count - 1);
		hwt_follower_enter_now(f, t, how == HWT_REVEALED ? HWT_UNSEEN : how);
	}
}

void hwt_follower_leave(struct hwt_call_follower *f, struct hwt_followed_thread *t,
			enum hwt_visibility how)
{
	struct hwt_ended_call ended; /* zeroing it first would take longer than all the rest */
	const struct hwt_call_account *account = &t->accounts.items[--t->accounts.count];
	struct hwt_call_account *caller =
		t->accounts.count ? hwt_vec_last(&t->accounts) : &t->base_account;

	ended.call = t->calls.items[t->calls.count - 1];
	ended.was_suspended = false;
	ended.exit = hwt_follower_follows(f, t) ? how : HWT_UNSEEN;
	ended.cost = hwt_cost_minus(t->spent, account->before);

	bool is_unbroken = ended.cost.instructions == t->view.instructions - account->instructions;
	ended.is_whole = ended.call.entry == HWT_SEEN && ended.exit == HWT_SEEN && is_unbroken;
	ended.unreported = hwt_cost_minus(ended.cost, hwt_cost_of(account->summarized));
	ended.unreported_self = hwt_cost_minus(ended.unreported, account->inner);
	caller->inner = hwt_cost_plus(caller->inner, ended.unreported);
	HWT_NOTIFY(f, leave, t->states[i], &t->view, &ended)
	if (f->options->observers.has_watchers)
		hwt_follower_leave_watched(f, t, &ended, is_unbroken);
	t->view.depth = --t->calls.count;
}

void hwt_follower_on_leave(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	struct hwt_call_follower *f = context;
	struct hwt_followed_thread *t = f->threads.items[stack->thread];

	if (f->status == HWT_OK && t->calls.count >= stack->frames.count)
		hwt_follower_leave(f, t, how);
}

void hwt_follower_on_drop(void *context, struct hwt_stack *stack)
{
	struct hwt_call_follower *f = context;
	struct hwt_followed_thread *t = f->threads.items[stack->thread];

	if (t->has_base)
		HWT_NOTIFY(f, drop, t->states[i])
	t->has_base = false;
}

/* ---- Summaries ---- */

/* A call that began `start` into a summary which the thread is about to be charged with. */
static struct hwt_call call_in_summary(const struct hwt_followed_thread *t,
				       const struct hwt_function *function, struct hwt_work start)
{
	return (struct hwt_call){ function, HWT_SEEN, t->view.now + start.running,
				  t->view.instructions + start.instructions, .origin = &t->origin };
}

static void report_ended(struct hwt_call_follower *f, struct hwt_followed_thread *t,
			 const struct hwt_call_summary *summary)
{
	const struct hwt_summary_call *ended = hwt_summary_calls(summary);

	for (; ended < hwt_summary_calls(summary) + summary->call_count; ended++) {
		const struct hwt_summary_node *node = &hwt_summary_nodes(summary)[ended->node];
		struct hwt_ended_call call = {
			call_in_summary(t, node->function, ended->start),
			HWT_SEEN,
			hwt_cost_minus(hwt_cost_of(ended->end), hwt_cost_of(ended->start)),
			.is_whole = true,
		};

		call.call.is_continued = ended->is_continued;
		hwt_follower_report_watched(f, &t->view, &call, node->watchers);
	}
}

void hwt_follower_report_summary(struct hwt_call_follower *f, struct hwt_followed_thread *t,
				 const struct hwt_call_summary *summary)
{
	const struct hwt_summary_node *nodes = hwt_summary_nodes(summary);
	struct hwt_cost total = hwt_cost_of(summary->total);
	struct hwt_call_account *caller = hwt_vec_last(&t->accounts);

	HWT_NOTIFY(f, summary, t->states[i], summary)
	report_ended(f, t, summary);
	caller->inner =
		hwt_cost_plus(caller->inner, hwt_cost_minus(total, hwt_cost_of(nodes->self)));
	for (size_t i = 0; i < summary->frame_count && f->status == HWT_OK; i++) {
		const struct hwt_summary_frame *frame = &hwt_summary_frames(summary)[i];
		struct hwt_cost start = hwt_cost_of(frame->start);
		struct hwt_call call =
			call_in_summary(t, nodes[frame->node].function, frame->start);

		if (f->source.has_inline)
			describe_source_frame(t, &call);
		if (call.is_continued)
			call.entry = HWT_UNSEEN;
		enter(f, t, call,
		      (struct hwt_call_account){
			      .before = hwt_cost_plus(t->spent, start),
			      .summarized = { total.instructions - start.instructions,
					      total.running - start.running,
					      total.cycles - start.cycles },
			      .instructions = t->view.instructions + start.instructions });
	}
	t->spent = hwt_cost_plus(t->spent, total);
	t->view.now = f->resolution->has_times ? hwt_max(t->view.now, summary->end_time)
					       : t->spent.running;
}

void hwt_follower_enter_open_calls(struct hwt_call_follower *f, struct hwt_followed_thread *t,
				   const struct hwt_call_summary *summary)
{
	uint64_t before = t->view.instructions;

	for (size_t i = 0; i < summary->frame_count && f->status == HWT_OK; i++) {
		t->view.instructions = before + hwt_summary_frames(summary)[i].start.instructions;
		hwt_follower_enter_now(f, t, HWT_UNSEEN);
	}
}
