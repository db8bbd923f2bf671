/* hwtrace_get_report(): the counts of each function and thread, and the causes of gaps. */
#include "format/gaps.h"
#include "lib/answer.h"
#include "lib/options.h"

static struct hwtrace_function_count count_of(const struct hwt_report *report,
					      const struct hwt_function_count *from)
{
	struct hwtrace_function_count count = { sizeof(count), .instructions = from->instructions,
						.calls = from->calls,
						.is_inlined = from->is_inlined };

	count.cycles = hwt_report_cycles(report, from->function);
	if (report->call_graph)
		count.inclusive_instructions = hwt_inclusive_instructions(from);
	if (from->node && report->flow->summary.resolution.has_times) {
		count.time = from->node->self.running;
		count.inclusive_time = from->node->inclusive.running;
	}
	return count;
}

static const void *list_functions(struct lib_answer *memory, hwtrace *trace,
				  const struct hwt_report *report)
{
	const struct hwt_profile *profile = report->profile;
	const struct hwtrace_function_count **list =
		lib_answer_list(memory, profile->functions.count);

	for (size_t i = 0; list && i < profile->functions.count; i++) {
		const struct hwt_function_count *from = &profile->functions.items[i];
		struct hwtrace_function_count count = count_of(report, from);

		count.function = lib_answer_function(memory, trace, from->function);
		list[i] = LIB_KEEP(memory, count);
	}
	return list;
}

static const void *list_threads(struct lib_answer *memory, const struct hwt_profile *profile)
{
	const struct hwtrace_thread_count **list = lib_answer_list(memory, profile->threads.count);

	for (size_t i = 0; list && i < profile->threads.count; i++) {
		const struct hwt_thread_count *from = &profile->threads.items[i];
		const struct hwtrace_thread_count count = { sizeof(count), from->task.pid,
							    from->task.tid, from->task.comm,
							    from->instructions };

		list[i] = LIB_KEEP(memory, count);
	}
	return list;
}

static const void *list_problems(struct lib_answer *memory, const struct hwt_summary *summary)
{
	const struct hwtrace_problem **list = lib_answer_list(memory, summary->problems.count);

	for (size_t i = 0; list && i < summary->problems.count; i++) {
		struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
		const struct hwt_problem *from = summary->problems.items[i];

		hwt_describe_gap(&text, &from->first, from->stream);

		const struct hwtrace_problem problem = {
			sizeof(problem), hwt_gap_cause_key(from->first.cause),
			lib_answer_string(memory, hwt_buffer_string(&text)), from->gaps
		};
		memory->has_failed |= text.failed;
		list[i] = LIB_KEEP(memory, problem);
	}
	return list;
}

static enum hwt_status ask(hwtrace *trace, const struct hwtrace_report_options *theirs,
			   struct hwt_report *report, struct hwt_error *err)
{
	struct hwtrace_report_options options;

	HWT_TRY(LIB_COPY(hwtrace_report_options, &options, theirs, err));
	return hwt_session_ask_report(
		trace->session,
		&(struct hwt_report_request){ .wants_call_graph = options.inclusive }, report, err);
}

int hwtrace_get_report(hwtrace *trace, const struct hwtrace_report_options *options,
		       const struct hwtrace_report **answer)
{
	struct lib_answer memory HWT_CLEANUP(lib_answer_fini) = { 0 };
	struct hwt_report from;

	*answer = NULL;
	if (!lib_is_ready(trace) || ask(trace, options, &from, &trace->error) != HWT_OK)
		return -1;

	const struct hwt_summary *summary = &from.flow->summary;
	const struct hwtrace_report report = {
		.size = sizeof(report),
		.instructions = summary->totals.instructions,
		.branches = summary->totals.branches,
		.gaps = summary->gaps,
		.pauses = from.flow->recording->pauses,
		.functions = list_functions(&memory, trace, &from),
		.function_count = from.profile->functions.count,
		.threads = list_threads(&memory, from.profile),
		.thread_count = from.profile->threads.count,
		.problems = list_problems(&memory, summary),
		.problem_count = summary->problems.count,
	};
	*answer = lib_answer_finish(&memory, trace, &report, sizeof(report));
	return *answer ? 0 : -1;
}
