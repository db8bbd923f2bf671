/* Gathers what a format of format/exports.def needs, and calls its writer. */
#include "analysis/stack_profile.h"
#include "base/causes.h"
#include "session/state.h"

static enum hwt_status export_call_tree(struct hwt_session *session,
					const struct hwt_export *format,
					struct hwt_export_data *data, struct hwt_error *err)
{
	struct hwt_stack_profile stacks HWT_CLEANUP(
		hwt_stack_profile_fini) = { .by_time = data->options.weight == HWT_WEIGHT_TIME };
	const struct hwt_summary *summary = &session->flow.summary;

	HWT_TRY(hwt_stack_profile_collect(&stacks, &session->flow, err));
	if (stacks.by_time && summary->totals.instructions &&
	    !hwt_resolution_step(&summary->resolution))
		return hwt_fail_for(err, HWT_ERR_UNSUPPORTED, HWT_CAUSE_NO_TIMES_TO_WEIGH,
				    "the trace has no times for its code");
	data->tree = &stacks.tree;
	return format->write(data, &session->outputs.current, err);
}

/* Timelines and stacks show all code, so the named binary only supplies code and names. */
static void note_use_of_binary(struct hwt_recording *recording, const char *path)
{
	hwt_vec_each(image, &recording->history.images.all) {
		const struct hwt_found_file *found = &(*image)->found;

		if (found->elf.handle && found->path && strcmp(found->path, path) == 0) {
			hwt_note_for(
				&recording->notes, HWT_NOTE_NOTICE,
				HWT_CAUSE_BINARY_SELECTS_NOTHING,
				"%s only supplies code and names: this format shows all that ran",
				path);
			return;
		}
	}
	hwt_note_for(&recording->notes, HWT_NOTE_WARNING, HWT_CAUSE_BINARY_UNUSED,
		     "%s is not used: it is not the build of any file whose code ran", path);
}

static enum hwt_status export_trace(struct hwt_session *session,
				    const struct hwt_export_request *request, struct hwt_error *err)
{
	const struct hwt_export *format = request->format;

	HWT_TRY(hwt_outputs_add(&session->outputs, request->path, 0666, err));
	session->decoding.has_inline |= format->needs == HWT_NEEDS_SOURCE_FLOW;
	HWT_TRY(hwt_session_open_flow(session, err));

	struct hwt_export_data data = { .options = request->options,
					.is_emulated = session->recording.emulator,
					.flow = &session->flow };
	return format->needs == HWT_NEEDS_CALL_TREE
		       ? export_call_tree(session, format, &data, err)
		       : format->write(&data, &session->outputs.current, err);
}

/* A file that is no program is reported before any time goes into decoding. */
static enum hwt_status check_binary(const char *path, struct hwt_error *err)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };

	return path ? hwt_elf_open(&elf, path, err) : HWT_OK;
}

enum hwt_status hwt_session_export(struct hwt_session *session,
				   const struct hwt_export_request *request,
				   size_t *files_in_folder, struct hwt_error *err)
{
	bool is_from_counts = hwt_export_is_from_counts(request->format);
	const struct hwt_question question = {
		.kind = HWT_ASK_EXPORT,
		.needs_only_counts = is_from_counts,
		.segment_size = !is_from_counts && request->format->needs != HWT_NEEDS_CALL_TREE
					? HWT_SEGMENT_SIZE_FOR_CALLS
					: HWT_SEGMENT_SIZE_FOR_COUNTS,
	};

	*files_in_folder = 0;
	HWT_TRY(hwt_check_export_options(request->format, &request->options, session->options,
					 err));
	HWT_TRY(check_binary(session->input.search.binary, err));
	HWT_TRY(hwt_session_begin(session, &question, err));
	if (is_from_counts || request->format->needs == HWT_NEEDS_CONTEXTS)
		return hwt_session_export_counts(session, request, files_in_folder, err);
	HWT_TRY(export_trace(session, request, err));
	if (session->input.search.binary)
		note_use_of_binary(&session->recording, session->input.search.binary);
	return HWT_OK;
}
