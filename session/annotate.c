/* The question of how often each line and instruction of one function ran. */
#include "format/annotation.h"
#include "session/state.h"
#include "symbols/naming.h"

static enum hwt_status count(struct hwt_session *session, struct hwt_error *err)
{
	const struct hwt_question question = { .kind = HWT_ASK_REPORT,
					       .needs_only_counts = true,
					       .segment_size = HWT_SEGMENT_SIZE_FOR_COUNTS };

	HWT_TRY(hwt_session_begin(session, &question, err));
	if (hwt_session_reads_counts(session))
		return hwt_session_open_counts(session, err);
	HWT_TRY(hwt_session_open_flow(session, err));
	return hwt_counts_collect_by_image(&session->counts, &session->flow, err);
}

static bool has_function(const struct hwt_function_list *list, const struct hwt_function *function)
{
	hwt_vec_each(known, list) {
		if (*known == function)
			return true;
	}
	return false;
}

static enum hwt_status note_namesakes(const struct hwt_annotation *annotation,
				      struct hwt_notes *notes, struct hwt_error *err)
{
	struct hwt_function_list functions HWT_CLEANUP(hwt_function_list_fini) = { 0 };
	struct hwt_buffer choices HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_vec_each(insn, &annotation->insns) {
		if (!has_function(&functions, insn->copy->function))
			HWT_TRY(hwt_vec_add(&functions, insn->copy->function, err));
	}
	if (functions.count < 2)
		return HWT_OK;
	hwt_put_choices(&choices, functions.items, functions.count);
	hwt_note(notes, HWT_NOTE_NOTICE,
		 "%zu functions named '%s' ran, and all are listed; choose one as %s",
		 functions.count, annotation->name, hwt_buffer_string(&choices));
	return hwt_buffer_check(&choices, err);
}

static enum hwt_status add_sources(struct hwt_annotation *annotation, const char *folder,
				   struct hwt_notes *notes, struct hwt_error *err)
{
	HWT_TRY(hwt_annotate_lines(annotation, err));
	if (!annotation->lines.count)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "no source lines are shown, as %s has no line table for '%s'",
			 hwt_function_file(annotation->insns.items->symbol), annotation->name);
	return hwt_annotation_read_sources(annotation, folder, notes, err);
}

enum hwt_status hwt_session_annotate(struct hwt_session *session,
				     const struct hwt_annotate_request *request,
				     struct hwt_output *out, struct hwt_error *err)
{
	struct hwt_annotation annotation HWT_CLEANUP(
		hwt_annotation_fini) = { .name = request->function };
	struct hwt_cycles cycles HWT_CLEANUP(hwt_cycles_fini) = { 0 };
	struct hwt_notes *notes = &session->recording.notes;

	HWT_TRY(count(session, err));
	if (session->flow.recording && !session->flow.summary.totals.instructions)
		return HWT_OK; /* hwt_session_finish() fails, and says why */
	if (session->flow.recording && hwt_metadata_has_cycles(&session->recording.metadata)) {
		HWT_TRY(hwt_aggregate_one(&session->flow, hwt_cycles_aggregator(&cycles), err));
		annotation.cycles = &cycles;
	}
	HWT_TRY(hwt_annotate_code(&annotation, &session->counts, err));
	if (!annotation.insns.count)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"no function named '%s' ran; `hwtrace report` lists those that did",
				request->function);
	HWT_TRY(note_namesakes(&annotation, notes, err));
	HWT_TRY(add_sources(&annotation, request->source_folder, notes, err));
	if (request->is_json)
		hwt_annotation_json(&annotation, &session->counts, &out->pending);
	else
		hwt_annotation_text(&annotation, &session->counts, request->palette, &out->pending);
	return HWT_OK;
}
