#include "analysis/stack_history.h"

#include "flow/indexing.h"
#include "flow/stacks/lookahead.h"

/* A frame that was entered or left. */
struct change {
	uint64_t instruction; /* the first of its thread that it holds for */
	struct hwt_location caller;
	bool is_entry, is_outermost;
};

struct thread {
	uint64_t instructions; /* that have been read */
	struct hwt_run last_run;
	HWT_VEC(struct change) changes;
	uint64_t earliest; /* instruction whose stack those still lead to */

	/* The stack as it was after the first `applied` changes. Outermost first. */
	HWT_VEC(struct change) frames;
	size_t applied;
};

struct hwt_stack_history {
	struct hwt_flow *flow;
	struct hwt_flow_cursor *reader; /* only moves forwards; NULL until it starts */
	struct hwt_flow_cursor *seeker; /* finds the address of an instruction behind that */
	struct hwt_lookahead *lookahead;
	HWT_VEC(struct thread) threads; /* by the reader's numbers */
	HWT_VEC(size_t) numbers;	/* by the index's: the reader's plus 1, or 0 */
	size_t change_count;
	bool out_of_memory;
	struct hwt_callers found;
};

struct hwt_stack_history *hwt_stack_history_create(struct hwt_flow *flow)
{
	struct hwt_stack_history *history = calloc(1, sizeof(*history));

	if (history)
		history->flow = flow;
	return history;
}

static void stop_reading(struct hwt_stack_history *history)
{
	hwt_lookahead_destroy(&history->lookahead);
	hwt_flow_cursor_destroy(&history->reader);
	hwt_vec_each(thread, &history->threads) {
		hwt_vec_fini(&thread->changes);
		hwt_vec_fini(&thread->frames);
	}
	hwt_vec_fini(&history->threads);
	hwt_vec_fini(&history->numbers);
	history->change_count = 0;
	history->out_of_memory = false;
}

void hwt_stack_history_destroy(struct hwt_stack_history **handle)
{
	struct hwt_stack_history *history = *handle;

	if (!history)
		return;
	stop_reading(history);
	hwt_flow_cursor_destroy(&history->seeker);
	hwt_callers_fini(&history->found);
	free(history);
	*handle = NULL;
}

/* ---- The changes ---- */

static void log_change(struct hwt_stack_history *history, const struct hwt_stack *stack,
		       bool is_entry)
{
	struct thread *thread = hwt_vec_obtain(&history->threads, stack->thread);
	const struct hwt_frame *frame = hwt_stack_top(stack);
	bool is_outermost = hwt_frame_is_outermost(frame);

	history->change_count++;
	history->out_of_memory |=
		!thread || !hwt_vec_push(&thread->changes,
					 (struct change){ thread->instructions, frame->caller,
							  is_entry, is_outermost });
}

static void on_enter(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	(void)how;
	log_change(context, stack, true);
}

static void on_leave(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	(void)how;
	log_change(context, stack, false);
}

/* Makes or undoes changes until so many are applied. */
static enum hwt_status apply_changes(struct thread *thread, size_t count, struct hwt_error *err)
{
	while (thread->applied != count) {
		bool is_forward = thread->applied < count;
		const struct change *change =
			&thread->changes.items[is_forward ? thread->applied++ : --thread->applied];

		if (change->is_entry == is_forward)
			HWT_TRY(hwt_vec_add(&thread->frames, *change, err));
		else
			thread->frames.count--;
	}
	return HWT_OK;
}

static enum hwt_status forget_older_half(struct hwt_stack_history *history, struct thread *thread,
					 struct hwt_error *err)
{
	size_t half = (thread->changes.count + 1) / 2, kept = thread->changes.count - half;

	if (!half)
		return HWT_OK;
	HWT_TRY(apply_changes(thread, half, err));
	thread->earliest = thread->changes.items[half - 1].instruction;

	/* A thread that has ended would otherwise keep all the room that it ever had. */
	struct change *changes = malloc((kept + 1) * sizeof(*changes));
	if (!changes)
		return hwt_no_memory(err);
	memcpy(changes, thread->changes.items + half, kept * sizeof(*changes));
	free(thread->changes.items);
	thread->changes = (__typeof__(thread->changes)){ changes, kept, kept + 1 };
	thread->applied = 0;
	history->change_count -= half;
	return HWT_OK;
}

/* ---- Reading the flow ---- */

static enum hwt_status open_cursor(struct hwt_flow *flow, struct hwt_flow_cursor **cursor,
				   struct hwt_error *err)
{
	static const struct hwt_selection everything;
	static const struct hwt_flow_cursor_options options = { .wants_runs = true,
								.wants_absences = true,
								.is_seekable = true,
								.selection = &everything };
	enum hwt_status status = hwt_flow_cursor_create(flow, &options, cursor, err);

	if (status != HWT_OK)
		hwt_flow_cursor_destroy(cursor);
	return status;
}

static enum hwt_status start_reading(struct hwt_stack_history *history, struct hwt_error *err)
{
	stop_reading(history);
	history->lookahead = hwt_lookahead_create(
		history->flow,
		(struct hwt_stack_observer){ history, .enter = on_enter, .leave = on_leave });
	return history->lookahead ? open_cursor(history->flow, &history->reader, err)
				  : hwt_no_memory(err);
}

static enum hwt_status take_run(struct hwt_stack_history *history,
				const struct hwt_flow_event *event, struct hwt_error *err)
{
	struct thread *thread = hwt_vec_obtain(&history->threads, event->thread);

	if (!thread)
		return hwt_no_memory(err);
	if (!thread->instructions) {
		size_t indexed = hwt_threads_find(&history->flow->index.numbers, event->origin);
		size_t *number = indexed == HWT_NO_THREAD
					 ? NULL
					 : hwt_vec_obtain(&history->numbers, indexed);

		if (!number)
			return hwt_no_memory(err);
		*number = event->thread + 1;
	}
	thread->instructions += event->run.insns;
	thread->last_run = event->run;
	return HWT_OK;
}

/* NULL until one of its instructions has been read. */
static struct thread *thread_of(const struct hwt_stack_history *history,
				struct hwt_position position)
{
	size_t number = position.thread < history->numbers.count
				? history->numbers.items[position.thread]
				: 0;

	return number ? &history->threads.items[number - 1] : NULL;
}

static enum hwt_status read_past(struct hwt_stack_history *history, struct hwt_position position,
				 struct thread **found, struct hwt_error *err)
{
	while (!(*found = thread_of(history, position)) ||
	       (*found)->instructions <= position.instruction) {
		struct hwt_flow_event event;

		if (history->change_count >= HWT_MOST_STACK_CHANGES) {
			hwt_vec_each(thread, &history->threads)
				HWT_TRY(forget_older_half(history, thread, err));
		}
		HWT_TRY(hwt_lookahead_pull(history->lookahead, history->reader, &event, err));
		if (event.kind == HWT_FLOW_END)
			return hwt_no_such_position(position, err);
		HWT_TRY(hwt_lookahead_apply(history->lookahead, err));
		if (history->out_of_memory)
			return hwt_no_memory(err);
		if (event.kind == HWT_FLOW_RUN)
			HWT_TRY(take_run(history, &event, err));
	}
	return HWT_OK;
}

/* ---- The stack at a position ---- */

static enum hwt_status add_instruction(struct hwt_stack_history *history,
				       const struct thread *thread, struct hwt_position position,
				       struct hwt_error *err)
{
	struct hwt_position start = { .instruction =
					      thread->instructions - thread->last_run.insns };
	struct hwt_flow_event event = { .run = thread->last_run };

	if (position.instruction < start.instruction) {
		if (!history->seeker)
			HWT_TRY(open_cursor(history->flow, &history->seeker, err));
		HWT_TRY(hwt_flow_cursor_seek(history->seeker, position, err));
		HWT_TRY(hwt_flow_cursor_next(history->seeker, &event, err));
		HWT_TRY(hwt_flow_cursor_position(history->seeker, &start, err));
	}
	hwt_run_advance(&event.run, position.instruction - start.instruction);
	return hwt_vec_add(&history->found.list, event.run.start, err);
}

static enum hwt_status find(struct hwt_stack_history *history, struct hwt_position position,
			    struct hwt_error *err)
{
	struct thread *thread = thread_of(history, position);
	struct hwt_callers *found = &history->found;

	if (!history->reader || (thread && position.instruction < thread->earliest))
		HWT_TRY(start_reading(history, err));
	HWT_TRY(read_past(history, position, &thread, err));
	HWT_TRY(apply_changes(
		thread, hwt_vec_rank(&thread->changes, instruction, position.instruction), err));
	found->list.count = 0;
	found->is_whole = thread->frames.count && thread->frames.items->is_outermost;
	HWT_TRY(add_instruction(history, thread, position, err));
	for (size_t i = thread->frames.count; i--;) {
		if (thread->frames.items[i].caller.address)
			HWT_TRY(hwt_vec_add(&found->list, thread->frames.items[i].caller, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_stack_history_find(struct hwt_stack_history *history,
				       struct hwt_position position,
				       const struct hwt_callers **stack, struct hwt_error *err)
{
	struct hwt_index *index;

	HWT_TRY(hwt_flow_index(history->flow, &index, err));

	enum hwt_status status = find(history, position, err);
	if (status != HWT_OK)
		stop_reading(history); /* its changes may be incomplete */
	*stack = &history->found;
	return status;
}
