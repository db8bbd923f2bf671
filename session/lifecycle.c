/* Creates a session, opens its inputs, and ends it. Each question is in a file of its own. */
#include <stdio.h>

#include "base/text.h"
#include "base/workers.h"
#include "flow/call_selection.h"
#include "flow/instruction_range.h"
#include "input/open.h"
#include "session/state.h"
#include "symbols/debug_info.h"

void hwt_session_options_fini(struct hwt_session_options *options)
{
	hwt_vec_fini(&options->names);
	hwt_vec_fini(&options->calls);
	hwt_input_fini(&options->input);
	hwt_idset_fini(&options->selection.cpus);
	hwt_idset_fini(&options->selection.pids);
	hwt_idset_fini(&options->selection.tids);
}

struct hwt_session *hwt_session_create(const struct hwt_session_options *options,
				       const struct hwt_observer *observer)
{
	struct hwt_session *session = calloc(1, sizeof(*session));
	const char *home = getenv("HOME");

	if (!session)
		return NULL;
	session->options = options;
	if (observer)
		session->observer = *observer;
	session->input = options->input;
	if (!session->input.search.buildid_dir && home)
		session->input.search.buildid_dir =
			hwt_arena_printf(&session->strings, "%s/.debug", home);
	session->decoding = (struct hwt_flow_options){
		.engine = options->has_engine ? options->engine : HWT_ENGINE_AUTO,
		.jobs = (unsigned)hwt_min(options->jobs ? options->jobs : hwt_core_count(),
					  HWT_MOST_JOBS),
		.selection = options->selection,
		.shard = options->shard,
		.per_thread = options->per_thread,
		.has_inline = options->has_inline,
	};
	return session;
}

void hwt_session_destroy(struct hwt_session **handle)
{
	struct hwt_session *session = *handle;

	if (!session)
		return;
	hwt_outputs_fini(&session->outputs);
	hwt_report_data_fini(&session->report);
	hwt_diff_data_destroy(session->diff);
	hwt_counts_fini(&session->counts);
	hwt_session_close_recording(session);
	hwt_bundle_destroy(&session->merged_code);
	hwt_vec_fini(&session->paths);
	hwt_arena_fini(&session->strings);
	free(session);
	*handle = NULL;
}

static enum hwt_status add_listed_paths(struct hwt_session *session, const char *list,
					struct hwt_error *err)
{
	struct hwt_buffer file HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	size_t before = session->paths.count;

	HWT_TRY(hwt_read_whole(list, &file, err));

	struct hwt_cursor text = hwt_cursor_of(&file);
	hwt_text_take(&text, HWT_BYTE_ORDER_MARK);
	while (hwt_cursor_left(&text)) {
		struct hwt_cursor line = hwt_text_trim(hwt_text_line(&text));

		if (!hwt_cursor_left(&line) || hwt_text_take(&line, "#"))
			continue;

		const char *path =
			hwt_arena_printf(&session->strings, "%.*s", HWT_TEXT_ARGUMENTS(line));
		HWT_TRY(path ? hwt_vec_add(&session->paths, path, err) : hwt_no_memory(err));
	}
	return session->paths.count > before
		       ? HWT_OK
		       : hwt_fail(err, HWT_ERR_CORRUPT, "%s lists no input", list);
}

static enum hwt_status list_inputs(struct hwt_session *session, struct hwt_error *err)
{
	hwt_vec_each(name, &session->options->names)
		HWT_TRY(name->is_list ? add_listed_paths(session, name->path, err)
				      : hwt_vec_add(&session->paths, name->path, err));
	return session->paths.count ? HWT_OK : hwt_vec_add(&session->paths, HWT_DEFAULT_INPUT, err);
}

/* A file that the user named is an input even if this question turns out not to need it. */
static void log_named_files(const struct hwt_session *session)
{
	const struct hwt_search_options *search = &session->input.search;
	const char *const named[] = { search->binary, search->vmlinux, search->kallsyms,
				      search->guest_vmlinux, search->guest_kallsyms };

	hwt_vec_each(path, &session->paths)
		hwt_log_read_of(*path);
	for (size_t i = 0; i < HWT_COUNT(named); i++) {
		if (named[i])
			hwt_log_read_of(named[i]);
	}
}

enum hwt_status hwt_session_begin(struct hwt_session *session, const struct hwt_question *question,
				  struct hwt_error *err)
{
	const struct hwt_session_options *options = session->options;

	if (session->has_begun)
		return hwt_fail(err, HWT_ERR_USAGE, "a session answers only one question");
	session->has_begun = true;
	session->writes_files =
		question->kind & (HWT_ASK_EXPORT | HWT_ASK_INJECT | HWT_ASK_ARCHIVE);
	if (session->writes_files)
		hwt_read_log_start(&session->outputs.reads);
	HWT_TRY(list_inputs(session, err));
	log_named_files(session);
	session->input.path = session->paths.items[0];
	session->decoding.segment_size =
		options->has_segment_size ? options->segment_size : question->segment_size;
	if (session->paths.count == 1)
		session->decoding.progress = session->observer.progress;
	return hwt_check_options(options, question, &session->paths, err);
}

static void log_file_in(const char *folder, const char *name)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX)
		hwt_log_read_of(path);
}

/* The same goes for the code that a recording names, though none of it may have run. */
static void log_recorded_files(const struct hwt_images *images)
{
	static const char *const kernel_files[] = { "kcore", "kallsyms", "modules" };
	const char *symfs = images->search.options.symfs;

	hwt_vec_each(image, &images->all) {
		if ((*image)->kind != HWT_IMAGE_PIECE && *(*image)->path == '/')
			log_file_in(symfs ? symfs : "", (*image)->path + 1);
	}
	for (size_t i = 0; images->kernel.kcore_dir && i < HWT_COUNT(kernel_files); i++)
		log_file_in(images->kernel.kcore_dir, kernel_files[i]);
}

enum hwt_status hwt_session_open_recording(struct hwt_session *session, struct hwt_error *err)
{
	struct hwt_recording *recording = &session->recording;

	HWT_TRY(hwt_recording_open(recording, &session->input, err));
	HWT_TRY(hwt_check_options_for_recording(session->options, recording,
						session->paths.count == 1, err));
	if (session->writes_files)
		log_recorded_files(&recording->history.images);
	if (recording->emulator)
		hwt_note(&recording->notes, HWT_NOTE_NOTICE,
			 "this trace is emulated (%s): its times are not those of hardware",
			 recording->emulator);
	return HWT_OK;
}

static enum hwt_status select_call(struct hwt_flow *flow, const struct hwt_call_id *id,
				   struct hwt_error *err)
{
	struct hwt_measured_call call;

	HWT_TRY(hwt_flow_find_call(flow, id, &call, err));
	return hwt_flow_select_call(flow, &call, &flow->options.selection, err);
}

enum hwt_status hwt_session_init_flow(struct hwt_session *session, struct hwt_error *err)
{
	HWT_TRY(hwt_flow_init(&session->flow, &session->recording, &session->decoding, err));
	if (session->options->calls.count)
		return select_call(&session->flow, session->options->calls.items, err);
	return session->decoding.selection.by_instructions
		       ? hwt_flow_find_instruction_range(&session->flow, err)
		       : HWT_OK;
}

enum hwt_status hwt_session_open_flow(struct hwt_session *session, struct hwt_error *err)
{
	HWT_TRY(hwt_session_open_recording(session, err));
	return hwt_session_init_flow(session, err);
}

void hwt_session_close_recording(struct hwt_session *session)
{
	hwt_session_stop_walk(session);
	hwt_stack_history_destroy(&session->stacks);
	hwt_flow_fini(&session->flow);
	hwt_recording_close(&session->recording);
	memset(&session->flow, 0, sizeof(session->flow));
	memset(&session->recording, 0, sizeof(session->recording));
}

const struct hwt_recording *hwt_session_recording(const struct hwt_session *session)
{
	return &session->recording;
}

const struct hwt_summary *hwt_session_summary(const struct hwt_session *session)
{
	return &session->flow.summary;
}

enum hwt_status hwt_session_finish(struct hwt_session *session, enum hwt_status status,
				   struct hwt_error *err)
{
	struct hwt_error ignored;

	/* On standard output, what was written before a failure shows where it happened. */
	if (status == HWT_OK)
		status = hwt_output_flush(&session->outputs.current, err);
	else
		hwt_output_flush(&session->outputs.current, &ignored);
	if (session->decoding.has_inline)
		hwt_debug_info_note_problems(&session->recording.history.images, true);
	HWT_TRY(hwt_session_judge(session, status, err));
	return hwt_outputs_publish(&session->outputs, err);
}
