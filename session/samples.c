/* The questions that turn trace into perf's samples: as lines, or in a new perf.data. */
#include "rewrite/inject.h"
#include "session/state.h"

#define DEFAULT_ITRACE "be"

/* Trace without flow has only hardware events. Those are the default for it. */
static void fall_back_to_events(struct hwt_recording *recording, struct hwt_itrace *itrace,
				bool is_chosen)
{
	if (hwt_metadata_shows_flow(&recording->metadata) || (is_chosen && !itrace->hw_events) ||
	    hwt_itrace_adds_to_samples(itrace))
		return;
	hwt_note(&recording->notes, HWT_NOTE_NOTICE,
		 "the trace was recorded with branch=0 or notnt, so it has events but no flow");
	*itrace = (struct hwt_itrace){
		.gaps = itrace->gaps,
		.skip = itrace->skip,
		.hw_events =
			is_chosen ? itrace->hw_events : HWT_HW_EVENTS_PTWRITE | HWT_HW_EVENTS_POWER,
	};
}

/* Opens the flow, and fits `itrace` to what the trace has. */
static enum hwt_status open_for_samples(struct hwt_session *session, struct hwt_itrace *itrace,
					bool is_chosen, struct hwt_error *err)
{
	session->input.timeless = itrace->timeless;
	HWT_TRY(hwt_session_open_recording(session, err));
	fall_back_to_events(&session->recording, itrace, is_chosen);
	session->decoding.wants_only_hw_events =
		itrace->hw_events && !hwt_itrace_needs_flow(itrace);
	HWT_TRY(hwt_session_init_flow(session, err));
	return hwt_itrace_fit(itrace, &session->recording, err);
}

static enum hwt_status apply_field_lists(const struct hwt_decode_request *request,
					 struct hwt_line_options *lines, struct hwt_error *err)
{
	hwt_vec_each(list, &request->field_lists) {
		HWT_TRY(hwt_parse_fields(*list, &lines->fields, err));
		HWT_TRY(hwt_parse_fields(*list, &lines->sample_fields, err));
	}
	return HWT_OK;
}

/* IPC needs every event in order, so single instructions are then made as samples. */
static enum hwt_status prepare_ipc(struct hwt_recording *recording, struct hwt_line_options *lines,
				   struct hwt_error *err)
{
	if (lines->calls || lines->last)
		return hwt_fail(err, HWT_ERR_USAGE,
				"the field ipc goes with branches, instructions and samples, and "
				"not with calls or the last lines");
	if (!lines->itrace.samples_cycles)
		HWT_TRY(hwt_itrace_check_cycles(recording, "the field ipc", err));
	if (lines->instructions)
		lines->itrace = (struct hwt_itrace){ .gaps = true,
						     .unit = HWT_PERIOD_INSTRUCTIONS,
						     .period = 1,
						     .samples_instructions = true };
	lines->itrace.wants_ipc = true;
	return HWT_OK;
}

enum hwt_status hwt_session_decode(struct hwt_session *session,
				   const struct hwt_decode_request *request, struct hwt_output *out,
				   struct hwt_error *err)
{
	const struct hwt_question question = { .kind = HWT_ASK_FLOW,
					       .segment_size = HWT_SEGMENT_SIZE_FOR_TEXT };
	struct hwt_line_options lines = request->lines;
	bool has_own_form = hwt_lines_have_own_form(&lines);

	/* A mistake in a list is reported at once, though the lists apply only after opening. */
	HWT_TRY(apply_field_lists(request, &(struct hwt_line_options){ 0 }, err));
	HWT_TRY(hwt_itrace_parse(&lines.itrace, request->itrace ? request->itrace : DEFAULT_ITRACE,
				 err));
	HWT_TRY(hwt_check_line_options(&lines, request->itrace, request->field_lists.count, err));
	HWT_TRY(hwt_session_begin(session, &question, err));
	session->decoding.wants_samples = !has_own_form;
	HWT_TRY(open_for_samples(session, &lines.itrace, request->itrace || has_own_form, err));
	hwt_default_fields(&session->flow, &lines);
	HWT_TRY(apply_field_lists(request, &lines, err));
	if (lines.fields & HWT_FIELD_IPC)
		HWT_TRY(prepare_ipc(&session->recording, &lines, err));
	if ((lines.fields & HWT_FIELD_SRCLINE) && lines.calls)
		return hwt_fail(err, HWT_ERR_USAGE, "the field srcline does not go with calls");
	if (session->options->has_inline) {
		lines.fields |= HWT_FIELD_INLINED;
		lines.sample_fields |= HWT_FIELD_INLINED;
	}
	return hwt_print_lines(&session->flow, lines, out, err);
}

enum hwt_status hwt_session_inject(struct hwt_session *session,
				   const struct hwt_inject_request *request,
				   struct hwt_inject_result *result, struct hwt_error *err)
{
	const struct hwt_question question = { .kind = HWT_ASK_INJECT,
					       .segment_size = HWT_SEGMENT_SIZE_FOR_TEXT };
	struct hwt_injection injection = { .strip = request->strip };

	HWT_TRY(hwt_itrace_parse(&injection.itrace,
				 request->itrace ? request->itrace : DEFAULT_ITRACE, err));
	HWT_TRY(hwt_session_begin(session, &question, err));
	HWT_TRY(hwt_outputs_add(&session->outputs, request->path, 0600, err));
	HWT_TRY(open_for_samples(session, &injection.itrace, request->itrace, err));
	HWT_TRY(hwt_inject(&session->flow, &injection, session->outputs.current.fd, request->path,
			   err));
	if (!injection.samples && !injection.added_to && session->flow.summary.totals.instructions)
		return hwt_fail(err, HWT_ERR_CORRUPT, "there is no sample to write");
	*result = (struct hwt_inject_result){ injection.samples, injection.added_to };
	return HWT_OK;
}
