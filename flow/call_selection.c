#include "flow/call_selection.h"

#include "base/causes.h"
#include "flow/aggregator.h"
#include "flow/indexing.h"
#include "flow/instruction_range.h"

static const struct hwt_selection everything;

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

/* Of a function that starts with an inlined copy of itself, the outer call ends last and wins. */
static enum hwt_status look_at_call(void *context, const struct hwt_call_thread *thread,
				    const struct hwt_ended_call *ended, struct hwt_error *err)
{
	struct search *search = context;
	struct hwt_measured_call call = hwt_measure_call(thread, ended);

	(void)err;
	if (call.first_instruction == search->id->first_instruction &&
	    call.task.tid == search->id->tid && hwt_call_id_of(&call).place == search->id->place)
		search->found = call;
	return HWT_OK;
}

enum hwt_status hwt_flow_find_call(struct hwt_flow *flow, const struct hwt_call_id *id,
				   struct hwt_measured_call *call, struct hwt_error *err)
{
	static const struct hwt_call_ops ops = { .watches = watches, .watched = look_at_call };
	struct search search = { .id = id };

	HWT_TRY(hwt_aggregate_selection(flow, &everything,
					(struct hwt_aggregator){ &search, .calls = &ops }, err));
	if (!search.found.function)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_NO_SUCH_CALL,
				    "%s has no call with the ID %s", flow->recording->input.path,
				    hwt_call_id_text(*id).text);
	*call = search.found;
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

/* Without timestamps a call's own times count instructions, but its records still have times. */
static enum hwt_status set_times(struct hwt_flow *flow, const struct hwt_measured_call *call,
				 struct hwt_selection *selection, struct hwt_error *err)
{
	struct hwt_position position = hwt_call_position(flow, call);

	if (hwt_resolution_of(flow->recording).has_times) {
		selection->from = call->start;
		selection->until = call->start + hwt_cost_time(&call->cost);
		return HWT_OK;
	}
	HWT_TRY(hwt_flow_time_at(flow, position, &selection->from, err));
	position.instruction = selection->instructions.last;
	return hwt_flow_time_at(flow, position, &selection->until, err);
}

enum hwt_status hwt_flow_select_call(struct hwt_flow *flow, const struct hwt_measured_call *call,
				     struct hwt_selection *selection, struct hwt_error *err)
{
	struct hwt_instruction_range *range = &selection->instructions;
	struct hwt_index *index;

	if (!call->cost.instructions)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"no instruction of the call %s, to %s, could be decoded",
				hwt_call_id_text(hwt_call_id_of(call)).text,
				hwt_function_label(call->function));
	HWT_TRY(hwt_flow_index(flow, &index, err));
	selection->by_time = selection->by_instructions = true;
	range->first = call->first_instruction;
	range->last = range->first + call->cost.instructions - 1;
	HWT_TRY(set_times(flow, call, selection, err));
	HWT_TRY(hwt_instruction_range_add(range, index, hwt_call_position(flow, call),
					  call->cost.instructions, err));
	hwt_instruction_range_finish(range);
	return HWT_OK;
}
