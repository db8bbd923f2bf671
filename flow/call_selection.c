#include "flow/call_selection.h"

#include "base/causes.h"
#include "flow/aggregator.h"
#include "flow/indexing.h"
#include "flow/instruction_range.h"

/* Each takes 32 bytes, and two changes of the selection in every pass. */
#define MOST_PARTS 1000000

/* A pass over all threads and times. What is a call depends on whether frames are the source's. */
static enum hwt_status follow_calls(struct hwt_flow *flow, bool has_inline, void *context,
				    const struct hwt_call_ops *ops, struct hwt_error *err)
{
	static const struct hwt_selection everything;
	bool own = flow->options.has_inline;

	flow->options.has_inline = has_inline;

	enum hwt_status status = hwt_aggregate_selection(
		flow, &everything, (struct hwt_aggregator){ context, .calls = ops }, err);
	flow->options.has_inline = own;
	return status;
}

/* ---- Finding a call ---- */

struct search {
	const struct hwt_call_id *id;
	struct hwt_measured_call found; /* its function is NULL until then */
};

static bool watches(const void *context, const struct hwt_function *function)
{
	const struct search *search = context;

	return hwt_call_id_hash(hwt_function_name(function)) == search->id->function_hash;
}

static enum hwt_status look_at_call(void *context, const struct hwt_call_thread *thread,
				    const struct hwt_ended_call *ended, struct hwt_error *err)
{
	struct search *search = context;
	struct hwt_measured_call call = hwt_measure_call(thread, ended);

	(void)err;
	if (call.first_instruction == search->id->first_instruction &&
	    call.repeat == search->id->repeat && call.task.tid == search->id->tid &&
	    hwt_call_id_of(&call).place == search->id->place)
		search->found = call;
	return HWT_OK;
}

enum hwt_status hwt_flow_find_call(struct hwt_flow *flow, const struct hwt_call_id *id,
				   struct hwt_measured_call *call, struct hwt_error *err)
{
	static const struct hwt_call_ops ops = { .watches = watches,
						 .watched = look_at_call,
						 .wants_continuations = true };
	struct search search = { .id = id };
	bool has_inline = flow->options.has_inline;

	HWT_TRY(follow_calls(flow, has_inline, &search, &ops, err));
	if (!search.found.function) {
		has_inline = !has_inline;
		HWT_TRY(follow_calls(flow, has_inline, &search, &ops, err));
	}
	if (!search.found.function)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_NO_SUCH_CALL,
				    "%s has no call with the ID %s", flow->recording->input.path,
				    hwt_call_id_text(*id).text);
	*call = search.found;
	call->has_inline = has_inline;
	return HWT_OK;
}

/* ---- Selecting it ---- */

struct hwt_position hwt_call_position(const struct hwt_flow *flow,
				      const struct hwt_measured_call *call)
{
	const struct hwt_origin origin = { .stream = call->stream, .task = call->task };

	return (struct hwt_position){ hwt_threads_find(&flow->index.numbers, &origin),
				      call->first_instruction };
}

struct parts {
	const struct hwt_flow *flow;
	const struct hwt_measured_call *call;
	struct hwt_instruction_range *range;
	struct hwt_position last; /* instruction so far */
	size_t count;
};

static enum hwt_status add_part(struct parts *parts, struct hwt_position start, uint64_t count,
				struct hwt_error *err)
{
	if (++parts->count > MOST_PARTS)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"the call %s ran in over a million parts; choose one that it made",
				hwt_call_id_text(hwt_call_id_of(parts->call)).text);
	parts->last = (struct hwt_position){ start.thread, start.instruction + count - 1 };
	return hwt_instruction_range_add(parts->range, &parts->flow->index, start, count, err);
}

/* Only the parts of a watched call keep the first one's position. */
static bool watches_parts(const void *context, const struct hwt_function *function)
{
	return function == ((const struct parts *)context)->call->function;
}

static enum hwt_status ignore_call(void *context, const struct hwt_call_thread *thread,
				   const struct hwt_ended_call *ended, struct hwt_error *err)
{
	(void)context, (void)thread, (void)ended, (void)err;
	return HWT_OK;
}

static enum hwt_status look_at_part(void *context, void *state,
				    const struct hwt_call_thread *thread,
				    const struct hwt_ended_call *ended, struct hwt_error *err)
{
	struct parts *parts = context;
	const struct hwt_threads *threads = &parts->flow->index.numbers;
	uint64_t count = ended->cost.instructions;

	(void)state;
	if (!count || ended->call.function != parts->call->function ||
	    ended->call.first_instruction != parts->call->first_instruction ||
	    ended->call.repeat != parts->call->repeat ||
	    hwt_threads_find(threads, ended->call.origin) !=
		    hwt_call_position(parts->flow, parts->call).thread)
		return HWT_OK;
	return add_part(parts,
			(struct hwt_position){ hwt_threads_find(threads, thread->origin),
					       thread->instructions - count },
			count, err);
}

/* Without timestamps a call's own times count instructions, but its records still have times. */
static enum hwt_status set_times(struct hwt_flow *flow, const struct parts *parts,
				 struct hwt_selection *selection, struct hwt_error *err)
{
	const struct hwt_measured_call *call = parts->call;

	if (hwt_resolution_of(flow->recording).has_times) {
		selection->from = call->start;
		selection->until = call->start + hwt_cost_time(&call->cost);
		return HWT_OK;
	}
	HWT_TRY(hwt_flow_time_at(flow, hwt_call_position(flow, call), &selection->from, err));
	return hwt_flow_time_at(flow, parts->last, &selection->until, err);
}

enum hwt_status hwt_flow_select_call(struct hwt_flow *flow, const struct hwt_measured_call *call,
				     struct hwt_selection *selection, struct hwt_error *err)
{
	static const struct hwt_call_ops ops = { .leave = look_at_part,
						 .watches = watches_parts,
						 .watched = ignore_call };
	struct hwt_instruction_range range HWT_CLEANUP(hwt_instruction_range_fini) = { 0 };
	struct parts parts = { flow, call, &range, .count = 0 };
	struct hwt_index *index;

	HWT_TRY(hwt_flow_index(flow, &index, err));
	if (call->has_parts)
		HWT_TRY(follow_calls(flow, call->has_inline, &parts, &ops, err));
	else if (call->cost.instructions)
		HWT_TRY(add_part(&parts, hwt_call_position(flow, call), call->cost.instructions,
				 err));
	if (!parts.count)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"no instruction of the call %s, to %s, could be decoded",
				hwt_call_id_text(hwt_call_id_of(call)).text,
				hwt_function_label(call->function));
	HWT_TRY(set_times(flow, &parts, selection, err));
	hwt_instruction_range_finish(&range);
	selection->by_time = selection->by_instructions = true;
	selection->instructions = range;
	range = (struct hwt_instruction_range){ 0 };
	return HWT_OK;
}
