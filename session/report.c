/* The question of how much each function ran, answered from trace or from counts. */
#include "input/open.h"
#include "session/state.h"

void hwt_report_data_fini(struct hwt_report_data *data)
{
	hwt_latency_fini(&data->latency);
	hwt_call_graph_fini(&data->call_graph);
	hwt_profile_fini(&data->profile);
}

static enum hwt_status open_binaries(struct hwt_session *session, struct hwt_error *err)
{
	hwt_vec_each(binary, &session->counts.binaries) {
		if ((*binary)->mode >= HWT_MODE_A32)
			return hwt_fail(err, HWT_ERR_UNSUPPORTED,
					"counts do not say which parts of %s are Thumb code; "
					"report on its recordings",
					(*binary)->path);
		hwt_binary_open(*binary, &session->recording.history.images);
	}
	return HWT_OK;
}

static enum hwt_status report_on_counts(struct hwt_session *session, struct hwt_report *report,
					struct hwt_error *err)
{
	const struct hwt_counts *counts = &session->counts;
	struct hwt_recording *recording = &session->recording;
	struct hwt_report_data *data = &session->report;

	HWT_TRY(hwt_session_merge(session, err));
	HWT_TRY(open_binaries(session, err));
	HWT_TRY(hwt_profile_from_counts(&data->profile, counts, &data->merged.summary.totals, err));
	if (!data->merged.summary.totals.instructions)
		return hwt_fail(err, HWT_ERR_CORRUPT, "no file with the code that ran was found");
	recording->metadata.protocol = counts->protocol;
	recording->emulator = counts->is_emulated ? "QEMU" : NULL;
	recording->pauses = counts->pauses;
	data->merged.recording = recording;
	data->merged.summary.gaps = counts->gaps;
	report->profile = &data->profile;
	report->flow = &data->merged;
	return HWT_OK;
}

static enum hwt_status report_on_trace(struct hwt_session *session,
				       const struct hwt_report_request *request,
				       struct hwt_report *report, struct hwt_error *err)
{
	struct hwt_report_data *data = &session->report;
	struct hwt_flow *flow = &session->flow;

	HWT_TRY(hwt_session_open_flow(session, err));
	if (request->function) {
		data->latency.name = request->function;
		data->latency.most_slowest = request->most_slowest;
		HWT_TRY(hwt_latency_measure(&data->latency, flow, err));
		report->latency = &data->latency;
	}
	HWT_TRY(hwt_profile_collect(&data->profile, flow, err));
	if (request->wants_call_graph || request->function) {
		HWT_TRY(hwt_call_graph_find(&data->call_graph, flow, err));
		hwt_profile_add_kin(&data->profile, &data->call_graph);
		report->call_graph = &data->call_graph;
	}
	if (request->function)
		hwt_profile_keep_only(&data->profile, request->function);
	report->profile = &data->profile;
	report->flow = flow;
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
		.segment_size =
			needs_stacks ? HWT_SEGMENT_SIZE_FOR_CALLS : HWT_SEGMENT_SIZE_FOR_COUNTS,
	};

	HWT_TRY(hwt_session_begin(session, &question, err));
	if (session->paths.count > 1 || hwt_is_counts_file(session->input.path))
		return report_on_counts(session, report, err);
	return report_on_trace(session, request, report, err);
}
