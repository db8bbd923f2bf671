#include "record/recorder.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/causes.h"
#include "base/clock.h"
#include "base/text.h"

void hwt_recorder_fini(struct hwt_recorder *recorder)
{
	hwt_perf_writer_fini(&recorder->writer);
	hwt_record_file_close(&recorder->file);
	hwt_control_close(&recorder->control);
	hwt_child_fini(&recorder->child);
	hwt_features_fini(&recorder->features);
	hwt_string_map_fini(&recorder->build_ids);
	hwt_fingerprints_fini(&recorder->fingerprints);
	hwt_buffer_fini(&recorder->log);
	hwt_notes_fini(&recorder->notes);
	hwt_idset_fini(&recorder->result.untraced_cpus);
}

enum hwt_status hwt_recorder_begin_file(struct hwt_recorder *recorder,
					const struct hwt_perf_event *events, size_t event_count,
					struct hwt_metadata *metadata, struct hwt_error *err)
{
	struct hwt_record format =
		hwt_own_record(HWT_RECORD_FORMAT, HWT_FORMAT_VERSION, "hwtrace " HWT_VERSION);
	struct hwt_record_file *file = &recorder->file;

	recorder->result.protocol = metadata->protocol;
	recorder->fingerprints.writer = &recorder->writer;
	clock_gettime(CLOCK_REALTIME, &recorder->fingerprints.started);
	HWT_TRY(hwt_perf_writer_init(&recorder->writer, file->fd, file->path, events, event_count,
				     err));
	HWT_TRY(hwt_metadata_write(metadata, &recorder->writer, err));
	return hwt_perf_write_record(&recorder->writer, 0, &format, err);
}

enum hwt_status hwt_recorder_commit(struct hwt_recorder *recorder, struct hwt_error *err)
{
	int64_t delay = recorder->options->delay_ms;

	HWT_TRY(hwt_output_flush(&recorder->writer.out, err));
	HWT_TRY(hwt_record_file_commit(&recorder->file, err));
	if (delay > 0)
		recorder->control.enable_at = hwt_now() + (uint64_t)delay * HWT_NS_PER_MS;
	recorder->on_stage(recorder, HWT_RECORDER_STARTED);
	return HWT_OK;
}

enum hwt_status hwt_recorder_end_round(struct hwt_recorder *recorder, struct hwt_error *err)
{
	struct hwt_record round = { .type = HWT_RECORD_FINISHED_ROUND };

	HWT_TRY(hwt_perf_write_record(&recorder->writer, 0, &round, err));
	return hwt_output_flush(&recorder->writer.out, err);
}

static enum hwt_status finish_fingerprints(struct hwt_recorder *recorder, struct hwt_error *err)
{
	HWT_TRY(hwt_fingerprints_finish(&recorder->fingerprints, err));
	hwt_vec_each(path, &recorder->fingerprints.changed)
		HWT_TRY(hwt_recorder_warn(
			recorder, err,
			"%s has no build ID, and changed during the recording, so its code "
			"may be taken from the wrong build",
			*path));
	return HWT_OK;
}

static bool is_end_traced(const struct hwt_recorder *recorder)
{
	const struct hwt_record_options *options = recorder->options;

	return !recorder->disabled_at && (recorder->was_enabled || !options->delay_ms) &&
	       (!options->snapshot || options->snapshot_at_exit) &&
	       !hwt_recorder_has_all_hits(recorder);
}

enum hwt_status hwt_recorder_note_termination(struct hwt_recorder *recorder,
					      struct hwt_termination termination,
					      struct hwt_error *err)
{
	struct hwt_buffer data HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	termination.flags |= is_end_traced(recorder) ? 0 : HWT_TERMINATION_UNTRACED;

	struct hwt_record record = hwt_termination_encode(&termination, &data);
	HWT_TRY(hwt_buffer_check(&data, err));
	return hwt_perf_write_record(&recorder->writer, 0, &record, err);
}

enum hwt_status hwt_recorder_finish_file(struct hwt_recorder *recorder, struct hwt_error *err)
{
	struct hwt_features *features = &recorder->features;

	/* With other tasks to record, the command only says for how long. */
	if (recorder->child.pid && !hwt_attaches(recorder->options))
		HWT_TRY(hwt_recorder_note_termination(
			recorder, hwt_child_termination(&recorder->child), err));
	HWT_TRY(finish_fingerprints(recorder, err));
	if (uname(&recorder->host) == 0) {
		features->hostname = recorder->host.nodename;
		features->os_release = recorder->host.release;
		features->arch = features->arch ? features->arch : recorder->host.machine;
	}
	features->version = "hwtrace " HWT_VERSION;
	for (char *const *word = recorder->options->command_line; word && *word; word++)
		HWT_TRY(hwt_vec_add(&features->command_line, *word, err));
	HWT_TRY(hwt_perf_writer_finish(&recorder->writer, features, err));
	/* Only now, so that "stop" finds the file complete. */
	hwt_control_acknowledge(&recorder->control);
	return HWT_OK;
}

const struct hwt_build_id *hwt_recorder_build_id(const struct hwt_recorder *recorder,
						 const char *path)
{
	return hwt_string_map_get(&recorder->build_ids, hwt_text_of(path));
}

enum hwt_status hwt_recorder_note_build_id(struct hwt_recorder *recorder, const char *path,
					   const struct hwt_build_id *id, struct hwt_error *err)
{
	struct hwt_arena *arena = &recorder->features.strings;

	if (hwt_recorder_build_id(recorder, path))
		return HWT_OK;

	struct hwt_file_build_id file = { hwt_arena_string(arena, path), *id, path[0] == '[' };
	void *copy = hwt_arena_copy(arena, id, sizeof(*id));

	if (!file.path || !copy ||
	    !hwt_string_map_put(&recorder->build_ids, hwt_text_of(path), copy))
		return hwt_no_memory(err);
	if (!id->size)
		return HWT_OK;

	/* The table of build IDs is written last, so an unfinished file has only this record. */
	hwt_feature_put_build_id(&recorder->writer.out.pending, HWT_RECORD_BUILD_ID, &file);
	return hwt_vec_add(&recorder->features.build_ids, file, err);
}

enum hwt_status hwt_recorder_note_hit(struct hwt_recorder *recorder, struct hwt_sample_id where,
				      uint64_t address, struct hwt_error *err)
{
	struct hwt_record record =
		hwt_own_record(HWT_RECORD_TRIGGER, address, recorder->options->trigger);

	if (hwt_recorder_has_all_hits(recorder))
		return HWT_OK;
	recorder->result.hits++;
	record.sample = where;
	record.pid = where.pid;
	record.tid = where.tid;
	return hwt_perf_write_record(&recorder->writer, 0, &record, err);
}

enum hwt_status hwt_recorder_warn(struct hwt_recorder *recorder, struct hwt_error *err,
				  const char *format, ...)
{
	char text[2048];
	struct hwt_record record = hwt_own_record(HWT_RECORD_WARNING, 0, text);
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	hwt_note(&recorder->notes, HWT_NOTE_WARNING, "%s", text);
	return hwt_perf_write_record(&recorder->writer, 0, &record, err);
}

enum hwt_status hwt_recorder_warn_of(struct hwt_recorder *recorder, const struct hwt_error *problem,
				     struct hwt_error *err)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (recorder->explain)
		recorder->explain(&text, problem->message, &problem->cause);
	else
		hwt_buffer_text(&text, problem->message);
	return hwt_recorder_warn(recorder, err, "%s", hwt_buffer_string(&text));
}

enum hwt_status hwt_recorder_note_untraced(struct hwt_recorder *recorder, int cpu,
					   struct hwt_error *err)
{
	struct hwt_idset *cpus = &recorder->result.untraced_cpus;

	return hwt_idset_has(cpus, cpu) ? HWT_OK : hwt_idset_add(cpus, cpu, err);
}

/* The wait of -D comes before the recording, and is no pause in it. */
static void time_pause(struct hwt_recorder *recorder, enum hwt_request request)
{
	bool has_begun = recorder->was_enabled || !recorder->options->delay_ms;

	if (request == HWT_REQUEST_DISABLE && has_begun && !recorder->disabled_at)
		recorder->disabled_at = hwt_now();
	if (request != HWT_REQUEST_ENABLE)
		return;
	if (recorder->disabled_at)
		recorder->result.paused_ns += hwt_now() - recorder->disabled_at;
	recorder->disabled_at = 0;
	recorder->was_enabled = true;
}

enum hwt_request hwt_recorder_next_request(struct hwt_recorder *recorder)
{
	for (;;) {
		enum hwt_request request =
			hwt_control_next(&recorder->control, &recorder->child, &recorder->notes);

		time_pause(recorder, request);
		if (request != HWT_REQUEST_SNAPSHOT || recorder->options->snapshot)
			return request;
		hwt_note_for(&recorder->notes, HWT_NOTE_NOTICE, HWT_CAUSE_SNAPSHOT_IGNORED,
			     "ignored a request for a snapshot, which needs snapshot mode");
	}
}
