/* The question of how much each function ran, answered from trace or from counts. */
#include "analysis/labels.h"
#include "base/causes.h"
#include "session/state.h"
#include "symbols/naming.h"

#define MOST_SUGGESTIONS 5

void hwt_report_data_fini(struct hwt_report_data *data)
{
	hwt_backtrace_fini(&data->crash_stack);
	hwt_cycles_fini(&data->cycles);
	hwt_latency_fini(&data->latency);
	hwt_call_graph_fini(&data->call_graph);
	hwt_profile_fini(&data->profile);
}

static void point_to_inlined(const struct hwt_report *report, struct hwt_notes *notes)
{
	unsigned percent;
	const struct hwt_function *function = hwt_profile_find_inlined(
		report->profile, report->flow->summary.totals.instructions, &percent);

	if (function)
		hwt_note_for(notes, HWT_NOTE_NOTICE, HWT_CAUSE_MUCH_IS_INLINED,
			     "%u%% of the instructions of %s are in inlined functions", percent,
			     hwt_function_label(function));
}

static enum hwt_status report_on_counts(struct hwt_session *session, struct hwt_report *report,
					struct hwt_error *err)
{
	const struct hwt_counts *counts = &session->counts;
	struct hwt_recording *recording = &session->recording;
	struct hwt_report_data *data = &session->report;

	HWT_TRY(hwt_profile_from_counts(&data->profile, counts, &data->merged.summary.totals, err));
	if (!data->merged.summary.totals.instructions)
		return hwt_fail(err, HWT_ERR_CORRUPT, "no file with the code that ran was found");
	HWT_TRY(hwt_label_profile(&data->profile, err));
	recording->metadata.protocol = counts->protocol;
	recording->emulator = counts->is_emulated ? "QEMU" : NULL;
	recording->pauses = counts->pauses;
	data->merged.recording = recording;
	data->merged.summary.gaps = counts->gaps;
	report->profile = &data->profile;
	report->flow = &data->merged;
	return HWT_OK;
}

static enum hwt_status explain_absence(const struct hwt_call_graph *graph, const char *name,
				       bool has_inline, struct hwt_error *err)
{
	struct hwt_buffer similar HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	size_t count = 0, stem = strcspn(name, "(@");

	hwt_vec_each(node, &graph->nodes) {
		const struct hwt_function *function = (*node)->function;
		const char *label = hwt_function_label(function);

		/* If only its parameters or qualifier are wrong, the label may not show that. */
		bool is_same_name = function->symbol && stem && !strncmp(label, name, stem) &&
				    strchr("(@", label[stem]);
		if (is_same_name && !strchr(label, '@'))
			label = hwt_function_signature(function);
		if ((is_same_name || strcasestr(label, name)) && count++ < MOST_SUGGESTIONS)
			hwt_buffer_item(&similar, label);
	}
	return hwt_fail_for(err, HWT_ERR_CORRUPT,
			    has_inline ? HWT_CAUSE_NONE : HWT_CAUSE_PERHAPS_INLINED,
			    "no function named '%s' ran; %s%s", name,
			    count ? "these did: " : "`hwtrace report` lists those that did",
			    hwt_buffer_string(&similar));
}

static enum hwt_status explain_mixture(const struct hwt_function_list *timed, const char *name,
				       struct hwt_notes *notes, struct hwt_error *err)
{
	struct hwt_buffer choices HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (timed->count < 2)
		return HWT_OK;
	hwt_put_choices(&choices, timed->items, timed->count);
	hwt_note(notes, HWT_NOTE_NOTICE,
		 "%zu functions named '%s' ran, and the calls of all are timed together; for just "
		 "one, write %s",
		 timed->count, name, hwt_buffer_string(&choices));
	return hwt_buffer_check(&choices, err);
}

/* The histogram has no calls of a cold part, and mixes those of all functions with the name. */
static enum hwt_status explain_matches(const struct hwt_profile *matches, const char *name,
				       struct hwt_notes *notes, struct hwt_error *err)
{
	struct hwt_function_list timed HWT_CLEANUP(hwt_function_list_fini) = { 0 };
	const struct hwt_function *parent = NULL;

	hwt_vec_each(match, &matches->functions) {
		if (match->is_inlined)
			hwt_note(notes, HWT_NOTE_NOTICE,
				 "'%s' is inlined, so a call is taken to start each time that its "
				 "entry point runs; an optimiser may have merged or unrolled some",
				 name);
		if (match->function->parent)
			parent = match->function->parent;
		else
			HWT_TRY(hwt_vec_add(&timed, match->function, err));
	}
	if (parent && !hwt_function_is_named(parent, name))
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "'%s' is the cold part of '%s', so its time is in that function's calls",
			 name, hwt_function_name(parent));
	return explain_mixture(&timed, name, notes, err);
}

static enum hwt_status keep_only(struct hwt_session *session, const char *name,
				 struct hwt_error *err)
{
	struct hwt_report_data *data = &session->report;

	hwt_profile_keep_only(&data->profile, name);
	HWT_TRY(explain_matches(&data->profile, name, &session->recording.notes, err));
	if (data->profile.functions.count || data->latency.whole || data->latency.cut ||
	    !session->flow.summary.totals.instructions)
		return HWT_OK;
	return explain_absence(&data->call_graph, name, data->profile.has_inline, err);
}

static enum hwt_status add_crash(struct hwt_session *session, struct hwt_report *report,
				 struct hwt_error *err)
{
	struct hwt_callers sites HWT_CLEANUP(hwt_callers_fini) = { 0 };
	struct hwt_report_data *data = &session->report;

	HWT_TRY(hwt_crash_find(&session->flow, &data->crash, err));
	HWT_TRY(hwt_crash_backtrace(&session->flow, &data->crash, &sites, err));
	if (!hwt_backtrace_fill(&data->crash_stack, sites.list.items, sites.list.count, true))
		return hwt_no_memory(err);
	data->crash_stack.why_partial = sites.is_whole ? NULL : HWT_CALLS_NOT_TRACED;
	report->crash = data->crash.kind ? &data->crash : NULL;
	report->crash_stack = &data->crash_stack;
	return HWT_OK;
}

static enum hwt_status report_on_trace(struct hwt_session *session,
				       const struct hwt_report_request *request,
				       struct hwt_report *report, struct hwt_error *err)
{
	struct hwt_report_data *data = &session->report;
	bool has_call_graph = request->wants_call_graph || request->function;
	struct hwt_aggregator aggregators[HWT_MOST_AGGREGATORS];
	size_t count = 0;

	aggregators[count++] = hwt_cycles_aggregator(&data->cycles);
	aggregators[count++] = hwt_profile_aggregator(&data->profile);
	if (has_call_graph)
		aggregators[count++] = hwt_call_graph_aggregator(&data->call_graph);
	if (request->function)
		aggregators[count++] = hwt_latency_aggregator(&data->latency);
	data->latency.name = request->function;
	data->latency.most_slowest = request->most_slowest;
	data->latency.sort = request->sort;
	data->latency.wants_median = request->wants_median;
	HWT_TRY(hwt_choose_sort(&session->recording, &data->latency.sort, err));
	HWT_TRY(hwt_aggregate(&session->flow, aggregators, count, err));
	if (hwt_selection_cuts_threads(&session->flow.options.selection))
		HWT_TRY(hwt_profile_add_outer_frames(&data->profile, &data->call_graph, err));
	HWT_TRY(hwt_label_profile(&data->profile, err));
	if (has_call_graph) {
		hwt_profile_add_call_graph(&data->profile, &data->call_graph);
		report->call_graph = &data->call_graph;
	}
	if (hwt_metadata_has_cycles(&session->recording.metadata)) {
		HWT_TRY(hwt_cycles_sum_functions(&data->cycles, data->profile.has_inline, err));
		report->cycles = &data->cycles;
	}
	if (request->function) {
		HWT_TRY(keep_only(session, request->function, err));
		report->latency = &data->latency;
	}
	report->profile = &data->profile;
	report->flow = &session->flow;
	return add_crash(session, report, err);
}

enum hwt_status hwt_session_make_report(struct hwt_session *session,
					const struct hwt_report_request *request,
					struct hwt_report *report, struct hwt_error *err)
{
	session->report.profile.has_inline = session->options->has_inline;
	if (session->flow.recording)
		HWT_TRY(report_on_trace(session, request, report, err));
	else
		HWT_TRY(report_on_counts(session, report, err));
	if (!session->options->has_inline)
		point_to_inlined(report, &session->recording.notes);
	return HWT_OK;
}

enum hwt_status hwt_session_report(struct hwt_session *session,
				   const struct hwt_report_request *request,
				   struct hwt_report *report, struct hwt_error *err)
{
	bool needs_stacks = request->wants_call_graph || request->function;
	const struct hwt_question question = {
		.kind = HWT_ASK_REPORT,
		.needs_only_counts = !needs_stacks,
		.segment_size = HWT_SEGMENT_SIZE_FOR_COUNTS,
	};

	HWT_TRY(hwt_session_begin(session, &question, err));
	if (hwt_session_reads_counts(session))
		HWT_TRY(hwt_session_open_counts(session, err));
	else
		HWT_TRY(hwt_session_open_flow(session, err));
	return hwt_session_make_report(session, request, report, err);
}
