/* hwtrace_get_calls(): each call of one function, with its cost. */
#include "lib/answer.h"
#include "lib/options.h"
#include "lib/places.h"

static const struct hwtrace_call *add_call(struct lib_answer *memory, hwtrace *trace,
					   const struct hwt_measured_call *from, bool has_times)
{
	const struct hwt_call_id id = hwt_call_id_of(from);
	const struct hwtrace_position position = lib_position((struct hwt_instruction_id){
		from->task.pid, id.tid, id.place, id.first_instruction });
	struct hwtrace_call call = {
		.size = sizeof(call),
		.function = lib_answer_function(memory, trace, from->function),
		.id = lib_answer_string(memory, hwt_call_id_text(id).text),
		.position = LIB_KEEP(memory, position),
		.instructions = from->cost.instructions,
		.cycles = from->cost.cycles,
	};

	/* Without timestamps, these would count instructions. */
	if (has_times) {
		call.start = from->start;
		call.duration = hwt_cost_time(&from->cost);
		call.switched_out = from->cost.switched_out;
		call.untraced = from->cost.untraced;
	}
	return LIB_KEEP(memory, call);
}

static const void *list_calls(struct lib_answer *memory, hwtrace *trace,
			      const struct hwt_latency *latency)
{
	const struct hwtrace_call **list = lib_answer_list(memory, latency->slowest.count);

	for (size_t i = 0; list && i < latency->slowest.count; i++)
		list[i] = add_call(memory, trace, &latency->slowest.items[i].call,
				   latency->has_times);
	return list;
}

static enum hwt_status ask(hwtrace *trace, const char *function,
			   const struct hwtrace_calls_options *theirs, struct hwt_report *report,
			   struct hwt_error *err)
{
	struct hwt_report_request request = { .wants_call_graph = true, .function = function };
	struct hwtrace_calls_options options;
	unsigned sort;

	HWT_TRY(LIB_COPY(hwtrace_calls_options, &options, theirs, err));
	if (!function)
		return hwt_fail(err, HWT_ERR_USAGE, "no function is named");
	if (options.sort) {
		HWT_TRY(lib_choose("sort", options.sort, hwt_sort_choices, &sort, err));
		request.sort = HWT_SORT_TIME + sort;
	}
	request.most_slowest = hwt_min(options.top ? options.top : UINT64_MAX, SIZE_MAX / 4);
	return hwt_session_ask_report(trace->session, &request, report, err);
}

int hwtrace_get_calls(hwtrace *trace, const char *function,
		      const struct hwtrace_calls_options *options,
		      const struct hwtrace_calls **answer)
{
	struct lib_answer memory HWT_CLEANUP(lib_answer_fini) = { 0 };
	struct hwt_report report;

	*answer = NULL;
	if (!lib_is_ready(trace) || ask(trace, function, options, &report, &trace->error) != HWT_OK)
		return -1;

	const struct hwt_latency *latency = report.latency;
	const struct hwtrace_calls calls = {
		.size = sizeof(calls),
		.calls = list_calls(&memory, trace, latency),
		.call_count = latency->slowest.count,
		.sort = hwt_sort_choices[latency->sort - HWT_SORT_TIME],
		.whole = latency->whole,
		.cut = latency->cut,
	};
	*answer = lib_answer_finish(&memory, trace, &calls, sizeof(calls));
	return *answer ? 0 : -1;
}
