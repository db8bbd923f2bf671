#include "input/recording.h"

#include "input/overlap.h"

static enum hwt_status take_format(struct hwt_recording *recording, const struct hwt_record *record,
				   struct hwt_error *err)
{
	recording->is_ours = true;
	if (record->value <= HWT_FORMAT_VERSION)
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_UNSUPPORTED,
			"%s is in format %" PRIu64 ", from %s; this hwtrace reads up to %d",
			recording->perf.file.path, record->value, record->text, HWT_FORMAT_VERSION);
}

static enum hwt_status add_moment(struct hwt_recording *recording, enum hwt_moment_kind kind,
				  const struct hwt_record *record, struct hwt_error *err)
{
	const struct hwt_sample_id *sample = &record->sample;
	struct hwt_moment moment = { kind,	   sample->cpu,	 record->tid,
				     sample->time, sample->time, record->file_offset };

	recording->samples += kind == HWT_MOMENT_SAMPLE;
	recording->pauses += kind == HWT_MOMENT_PAUSE;
	return hwt_vec_add(&recording->moments, moment, err);
}

static enum hwt_status take_record(void *context, const struct hwt_record *record,
				   struct hwt_error *err)
{
	struct hwt_recording *recording = context;

	switch (record->type) {
	case HWT_RECORD_FORMAT:
		return take_format(recording, record, err);
	case HWT_RECORD_EMULATED:
		recording->emulator = hwt_arena_string(&recording->features.strings, record->text);
		return recording->emulator ? HWT_OK : hwt_no_memory(err);
	case HWT_RECORD_ATTACHMENT:
		return hwt_attachments_add(&recording->attachments, record, err);
	case HWT_RECORD_PAUSE:
		return add_moment(recording, HWT_MOMENT_PAUSE, record, err);
	case HWT_RECORD_TRIGGER:
		return add_moment(recording, HWT_MOMENT_TRIGGER, record, err);
	case HWT_RECORD_WARNING:
		hwt_note(&recording->notes, HWT_NOTE_WARNING, "while recording: %s", record->text);
		return HWT_OK;
	case HWT_RECORD_COMPRESSED:
	case HWT_RECORD_COMPRESSED2:
		return hwt_fail(
			err, HWT_ERR_UNSUPPORTED,
			"%s has compressed records, which hwtrace cannot read; record without -z",
			recording->perf.file.path);
	case PERF_RECORD_SAMPLE:
		HWT_TRY(add_moment(recording, HWT_MOMENT_SAMPLE, record, err));
		return hwt_fragments_add_record(&recording->fragments, record, err);
	case PERF_RECORD_LOST:
		recording->lost_records += record->lost;
		return HWT_OK;
	default:
		HWT_TRY(hwt_metadata_add_record(&recording->metadata, record, err));
		HWT_TRY(hwt_fragments_add_record(&recording->fragments, record, err));
		return hwt_history_add_record(&recording->history, record, err);
	}
}

static enum hwt_status find_traced_cpus(struct hwt_recording *recording, struct hwt_error *err)
{
	const struct hwt_metadata *metadata = &recording->metadata;

	hwt_vec_each(id, &metadata->trace_event->ids) {
		const struct hwt_id_entry *entry = hwt_id_index_find(&metadata->id_index, *id);

		if (entry && entry->cpu != HWT_NONE)
			HWT_TRY(hwt_idset_add(&recording->traced_cpus, entry->cpu, err));
	}
	return HWT_OK;
}

/* A damaged one costs only the code or names in it. */
static enum hwt_status unpack_attachments(struct hwt_recording *recording, struct hwt_error *err)
{
	struct hwt_buffer code HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_images *images = &recording->history.images;

	hwt_vec_each(attachment, &recording->attachments.list) {
		bool is_code = strcmp(attachment->name, HWT_ATTACHED_KERNEL_CODE) == 0;
		struct hwt_buffer *to = is_code ? &code
					: strcmp(attachment->name, HWT_ATTACHED_VDSO) == 0
						? &images->vdso
					: strcmp(attachment->name, HWT_ATTACHED_KALLSYMS) == 0
						? &images->kernel.kallsyms
						: NULL;

		if (to && hwt_attachment_unpack(attachment, to, err) != HWT_OK)
			hwt_note(&recording->notes, HWT_NOTE_WARNING, "%s", err->message);
		else if (is_code)
			HWT_TRY(hwt_kernel_add_code(&images->kernel, attachment->address, &code,
						    err));
	}
	hwt_attachments_fini(&recording->attachments);
	return HWT_OK;
}

static void complete_moments(struct hwt_recording *recording)
{
	hwt_vec_each(moment, &recording->moments) {
		if (!recording->metadata.timebase.records_have_time)
			moment->stamp = moment->file_offset;
	}
}

enum hwt_status hwt_recording_open(struct hwt_recording *recording, const char *path,
				   const struct hwt_search_options *search, struct hwt_error *err)
{
	struct hwt_metadata *metadata = &recording->metadata;
	unsigned *machines = recording->history.images.search.machines;

	hwt_history_init(&recording->history, search);
	HWT_TRY(hwt_perf_open(&recording->perf, path, err));
	HWT_TRY(hwt_features_read(&recording->features, &recording->perf, err));
	HWT_TRY(hwt_perf_each_record(&recording->perf, take_record, recording, err));
	HWT_TRY(hwt_metadata_complete(metadata, &recording->perf, err));
	HWT_TRY(hwt_history_complete(&recording->history, &recording->features,
				     metadata->timebase.records_have_time, err));
	HWT_TRY(unpack_attachments(recording, err));
	complete_moments(recording);
	if (recording->lost_records)
		hwt_note(&recording->notes, HWT_NOTE_WARNING,
			 "the kernel dropped %" PRIu64
			 " records, so samples may be missing, and threads and code misjudged; "
			 "record with a larger -m",
			 recording->lost_records);
	if (metadata->protocol == HWT_PROTOCOL_NONE)
		return HWT_OK;

	machines[0] = metadata->protocol == HWT_PROTOCOL_INTEL_PT ? EM_X86_64 : EM_AARCH64;
	machines[1] = metadata->protocol == HWT_PROTOCOL_INTEL_PT ? EM_386 : EM_ARM;
	HWT_TRY(find_traced_cpus(recording, err));
	HWT_TRY(hwt_fragments_sort(&recording->fragments, metadata, err));
	HWT_TRY(hwt_remove_overlap(&recording->fragments, metadata, &recording->perf.file,
				   recording->is_ours, err));
	return hwt_fragments_complete(&recording->fragments, metadata, err);
}

void hwt_recording_close(struct hwt_recording *recording)
{
	hwt_notes_fini(&recording->notes);
	hwt_attachments_fini(&recording->attachments);
	hwt_vec_fini(&recording->moments);
	hwt_idset_fini(&recording->traced_cpus);
	hwt_history_fini(&recording->history);
	hwt_fragments_fini(&recording->fragments);
	hwt_metadata_fini(&recording->metadata);
	hwt_features_fini(&recording->features);
	hwt_perf_close(&recording->perf);
}

static enum hwt_status explain_no_buffers(const struct hwt_recording *recording,
					  struct hwt_error *err)
{
	const char *path = recording->perf.file.path;

	hwt_vec_each(event, &recording->perf.events) {
		if (event->attr.sample_type & PERF_SAMPLE_AUX)
			return hwt_fail(
				err, HWT_ERR_CORRUPT,
				"%s was recorded with --aux-sample, but none of its %" PRIu64
				" samples holds trace",
				path, recording->samples);
	}
	if (recording->metadata.pt.snapshot || recording->metadata.etm.snapshot)
		return hwt_fail(
			err, HWT_ERR_CORRUPT,
			"%s has no AUX data: it was recorded in snapshot mode, and no snapshot "
			"with any trace was taken. Send SIGUSR2, or record with -Se",
			path);
	if (recording->fragments.announcements.count)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s has no AUX data: the kernel announced trace in %zu AUX "
				"records, but the recorder "
				"saved none of it. Record again",
				path, recording->fragments.announcements.count);
	return hwt_fail(err, HWT_ERR_CORRUPT,
			"%s has no AUX data: the trace unit produced nothing. Check that the "
			"program ran on a traced CPU",
			path);
}

static enum hwt_status check_pt_settings(const struct hwt_recording *recording,
					 struct hwt_error *err)
{
	uint64_t config = recording->metadata.pt.config;
	bool has_branches = !(config & HWT_PT_CONFIG_PT) || (config & HWT_PT_CONFIG_BRANCH);

	if (has_branches && !(config & HWT_PT_CONFIG_NOTNT))
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_UNSUPPORTED,
			"%s was recorded with %s, so it does not show the program's flow; `hwtrace "
			"dump` lists its packets",
			recording->perf.file.path, has_branches ? "notnt" : "branch=0");
}

static void note_limits(struct hwt_recording *recording)
{
	const struct hwt_metadata *metadata = &recording->metadata;
	struct hwt_notes *notes = &recording->notes;

	if (recording->pauses)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "the recorder paused the trace %" PRIu64
			 " time%s; what ran then is not in it",
			 recording->pauses, hwt_plural(recording->pauses));
	if (!metadata->timebase.trace_has_ticks)
		hwt_note(notes, HWT_NOTE_DETAIL,
			 "the trace has no timestamps: times and order are those of its AUX "
			 "records");
	else if (!metadata->timebase.conv.valid)
		hwt_note(notes, HWT_NOTE_DETAIL,
			 "the trace's timestamps cannot be turned into nanoseconds: they order the "
			 "output, "
			 "but the times shown are those of its AUX records");
	if (metadata->protocol == HWT_PROTOCOL_INTEL_PT && metadata->pt.per_cpu &&
	    (!recording->emulator || metadata->pt.snapshot) &&
	    (!metadata->timebase.conv.valid || metadata->pt.switches < HWT_PT_SWITCHES_PER_TASK))
		hwt_note(notes, HWT_NOTE_WARNING,
			 "this per-CPU trace lacks timestamps or switch records, so a branch may "
			 "be charged to the "
			 "wrong thread; record with tsc=1, or --per-thread");
}

enum hwt_status hwt_recording_check_decodable(struct hwt_recording *recording,
					      struct hwt_error *err)
{
	if (recording->metadata.protocol == HWT_PROTOCOL_NONE)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s holds no hardware trace, only %" PRIu64
				" ordinary sample%s; record with -e intel_pt//u, "
				"-e cs_etm//u or --emulate",
				recording->perf.file.path, recording->samples,
				hwt_plural(recording->samples));
	if (!recording->fragments.buffers.count)
		return explain_no_buffers(recording, err);
	note_limits(recording);
	return recording->metadata.protocol == HWT_PROTOCOL_INTEL_PT
		       ? check_pt_settings(recording, err)
		       : HWT_OK;
}
