#include "analysis/call_table.h"

#include "analysis/labels.h"
#include "flow/threads.h"

/* All those of one stack have the same first instruction. */
struct revealed_call {
	const struct hwt_function *function;
	uint64_t first_instruction;
	uint32_t repeat;
};

struct revealed_calls {
	HWT_VEC(struct revealed_call) list; /* of one thread, in order */
	size_t next, end;		    /* those of its present stack that are yet to come */
};

struct table {
	hwt_call_row_taker *take;
	void *context;
	struct hwt_threads numbers;
	HWT_VEC(struct revealed_calls) threads; /* by number */
	const struct revealed_calls *current;	/* of the thread that last left a call */
};

struct thread {
	struct revealed_calls *revealed; /* NULL if it has none */
	bool has_stack;
};

static void table_fini(struct table *table)
{
	hwt_vec_each(thread, &table->threads)
		hwt_vec_fini(&thread->list);
	hwt_vec_fini(&table->threads);
	hwt_threads_fini(&table->numbers);
}

/* ---- The first pass ---- */

static enum hwt_status note_revealed(void *context, void *state,
				     const struct hwt_call_thread *thread, struct hwt_error *err)
{
	const struct hwt_call *call = hwt_current_call(thread);
	struct table *table = context;

	(void)state;
	if (call->entry != HWT_REVEALED)
		return HWT_OK;

	const struct hwt_thread *known = hwt_threads_obtain(&table->numbers, thread->origin);
	struct revealed_calls *calls =
		known ? hwt_vec_obtain(&table->threads, known->number) : NULL;
	const struct revealed_call revealed = { call->function, call->first_instruction,
						call->repeat };
	return calls ? hwt_vec_add(&calls->list, revealed, err) : hwt_no_memory(err);
}

/* ---- The second ---- */

static void start_stack(const struct table *table, struct thread *t,
			const struct hwt_call_thread *thread)
{
	size_t number = hwt_threads_find(&table->numbers, thread->origin);

	t->has_stack = true;
	if (number == HWT_NO_THREAD)
		return;

	struct revealed_calls *calls = t->revealed = &table->threads.items[number];
	uint64_t start = thread->instructions;
	calls->next = start ? hwt_vec_rank(&calls->list, first_instruction, start - 1) : 0;
	calls->end = hwt_vec_rank(&calls->list, first_instruction, start);
}

static enum hwt_status enter(void *context, void *state, const struct hwt_call_thread *thread,
			     struct hwt_error *err)
{
	struct thread *t = state;

	(void)err;
	if (hwt_unlikely(!t->has_stack))
		start_stack(context, t, thread);
	if (hwt_current_call(thread)->entry == HWT_REVEALED && t->revealed &&
	    t->revealed->next < t->revealed->end)
		t->revealed->next++;
	return HWT_OK;
}

static enum hwt_status leave(void *context, void *state, const struct hwt_call_thread *thread,
			     const struct hwt_ended_call *ended, struct hwt_error *err)
{
	(void)thread, (void)ended, (void)err;
	((struct table *)context)->current = ((const struct thread *)state)->revealed;
	return HWT_OK;
}

static enum hwt_status drop(void *context, void *state, struct hwt_error *err)
{
	(void)context, (void)err;
	((struct thread *)state)->has_stack = false;
	return HWT_OK;
}

static bool watches_all(const void *context, const struct hwt_function *function)
{
	(void)context, (void)function;
	return true;
}

static struct hwt_measured_call name_of(const struct hwt_call *call,
					const struct hwt_origin *origin)
{
	return (struct hwt_measured_call){ .function = call->function,
					   .first_instruction = call->first_instruction,
					   .repeat = call->repeat,
					   .task = origin->task,
					   .stream = origin->stream };
}

static void add_revealed_callers(const struct revealed_calls *calls,
				 const struct hwt_origin *origin, struct hwt_call_row *row)
{
	const struct revealed_call *next = &calls->list.items[calls->next];

	row->depth += calls->end - calls->next;
	if (!row->caller.function)
		row->caller =
			name_of(&(struct hwt_call){ next->function,
						    .first_instruction = next->first_instruction,
						    .repeat = next->repeat },
				origin);
}

/* A call that was never resumed comes at any time, from a thread with no calls. */
static enum hwt_status take_call(void *context, const struct hwt_call_thread *thread,
				 const struct hwt_ended_call *ended, struct hwt_error *err)
{
	const struct table *table = context;
	const struct revealed_calls *revealed = thread->depth ? table->current : NULL;

	if (!ended->cost.instructions)
		return HWT_OK;

	struct hwt_call_row row = { hwt_measure_call(thread, ended),
				    ended->unreported_self.instructions, ended->depth,
				    .caller.function = NULL };
	if (ended->depth)
		row.caller = name_of(&ended->caller, ended->caller.origin);
	if (revealed && revealed->next < revealed->end)
		add_revealed_callers(revealed, thread->origin, &row);
	return table->take(table->context, &row, err);
}

enum hwt_status hwt_list_calls(struct hwt_flow *flow, hwt_call_row_taker *take, void *context,
			       struct hwt_error *err)
{
	static const struct hwt_call_ops first = { .enter = note_revealed,
						   .wants_unselected_calls = true };
	static const struct hwt_call_ops second = { .state_size = sizeof(struct thread),
						    .enter = enter,
						    .leave = leave,
						    .watches = watches_all,
						    .watched = take_call,
						    .drop = drop,
						    .wants_every_call = true,
						    .wants_unselected_calls = true,
						    .wants_continuations = true };
	struct table table HWT_CLEANUP(table_fini) = { take, context, .current = NULL };

	HWT_TRY(hwt_label_calls_beside(flow, (struct hwt_aggregator){ &table, .calls = &first },
				       err));
	return hwt_aggregate_one(flow, (struct hwt_aggregator){ &table, .calls = &second }, err);
}
