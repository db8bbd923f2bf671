/* Reads everything in a perf.data but the trace bytes, in one pass. */
#include <sys/stat.h>
#include <sys/utsname.h>

#include "aux/assemble.h"
#include "base/causes.h"
#include "base/clock.h"
#include "input/overlap.h"
#include "input/sources.h"
#include "perfdata/attachment.h"
#include "perfdata/reader.h"
#include "perfdata/walk.h"

struct reading {
	struct hwt_recording *recording;
	struct hwt_attachments attachments;
	struct hwt_buffer split; /* the parts so far of one of simpleperf's long records */
	uint64_t lost_records, lost_samples;
};

static void reading_fini(struct reading *r)
{
	hwt_attachments_fini(&r->attachments);
	hwt_buffer_fini(&r->split);
}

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

static enum hwt_status add_sideband_event(struct hwt_recording *recording,
					  enum hwt_sideband_event_kind kind,
					  const struct hwt_record *record, struct hwt_error *err)
{
	const struct hwt_sample_id *sample = &record->sample;

	/* Until complete_sideband_events(), the stamp holds the event's id. */
	struct hwt_sideband_event sideband_event = { kind,	 sample->cpu,  record->tid,
						     sample->id, sample->time, record->file_offset,
						     0 };

	if (kind == HWT_SIDEBAND_SAMPLE)
		sideband_event.aux_action = hwt_attr_aux_action(&record->body.event->attr);
	recording->samples += kind == HWT_SIDEBAND_SAMPLE;
	recording->pauses += kind == HWT_SIDEBAND_PAUSE;
	return hwt_vec_add(&recording->sideband_events, sideband_event, err);
}

static enum hwt_status take_kallsyms(struct hwt_recording *recording, struct hwt_cursor body,
				     struct hwt_error *err)
{
	struct hwt_buffer *kallsyms = &recording->history.images.kernel.kallsyms;
	struct hwt_cursor text = hwt_cursor_split(&body, hwt_cursor_u32(&body));

	if (!recording->history.images.kernel.has_copied_names)
		hwt_buffer_put(kallsyms, text.at, hwt_cursor_left(&text));
	return hwt_buffer_check(kallsyms, err);
}

static enum hwt_status take_joined(struct reading *r, struct hwt_error *err)
{
	struct hwt_cursor record = hwt_cursor_of(&r->split);
	uint32_t type = (uint32_t)hwt_cursor_u64(&record);

	r->split.size = 0;
	return type == HWT_RECORD_SIMPLEPERF_KALLSYMS ? take_kallsyms(r->recording, record, err)
						      : HWT_OK;
}

static enum hwt_status take_record(void *context, const struct hwt_record *record,
				   struct hwt_error *err)
{
	struct reading *r = context;
	struct hwt_recording *recording = r->recording;

	switch (record->type) {
	case HWT_RECORD_FORMAT:
		return take_format(recording, record, err);
	case HWT_RECORD_EMULATED:
		recording->emulator = hwt_arena_string(&recording->features.strings, record->text);
		return recording->emulator ? HWT_OK : hwt_no_memory(err);
	case HWT_RECORD_GUEST:
		hwt_vec_each(cpu, &recording->metadata.etm.cpus) {
			cpu->is_guest = true;
			cpu->profile =
				record->value == HWT_PROFILE_M ? HWT_PROFILE_M : HWT_PROFILE_A;
		}
		__attribute__((fallthrough));
	case HWT_RECORD_GUEST_CODE:
	case HWT_RECORD_GUEST_PAGE:
	case HWT_RECORD_GUEST_FILE:
		return hwt_guest_add_record(&recording->history.guest, &recording->history.images,
					    record, err);
	case HWT_RECORD_ATTACHMENT:
		return hwt_attachments_add(&r->attachments, record, err);
	case HWT_RECORD_PAUSE:
		return add_sideband_event(recording, HWT_SIDEBAND_PAUSE, record, err);
	case HWT_RECORD_TRIGGER:
		return add_sideband_event(recording, HWT_SIDEBAND_TRIGGER, record, err);
	case HWT_RECORD_WARNING:
		hwt_note(&recording->notes, HWT_NOTE_WARNING, "while recording: %s", record->text);
		return HWT_OK;
	case HWT_RECORD_BUILD_ID:
		if (recording->is_ours && recording->perf.features[HWT_FEATURE_BUILD_ID].size)
			return HWT_OK; /* the table says the same */
		return hwt_features_add_build_id(&recording->features, record->misc, record->data,
						 err);
	case HWT_RECORD_COMPRESSED:
	case HWT_RECORD_COMPRESSED2:
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s is damaged: it has compressed records, but its header says not",
				recording->perf.file.path);
	case HWT_RECORD_SIMPLEPERF_KALLSYMS:
		return take_kallsyms(recording, record->data, err);
	case HWT_RECORD_SIMPLEPERF_SPLIT:
		hwt_buffer_put(&r->split, record->data.at, hwt_cursor_left(&record->data));
		return hwt_buffer_check(&r->split, err);
	case HWT_RECORD_SIMPLEPERF_SPLIT_END:
		return take_joined(r, err);
	case PERF_RECORD_SAMPLE:
		HWT_TRY(add_sideband_event(recording, HWT_SIDEBAND_SAMPLE, record, err));
		return hwt_fragments_add_record(&recording->fragments, record, err);
	case PERF_RECORD_LOST:
		r->lost_records += record->lost;
		recording->fragments.has_lost_records = true;
		return HWT_OK;
	case PERF_RECORD_LOST_SAMPLES:
		r->lost_samples += record->lost;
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

/* A damaged attachment is only a warning: just its code or names are lost. */
static enum hwt_status unpack_attachments(struct hwt_recording *recording,
					  const struct hwt_attachments *attachments,
					  struct hwt_error *err)
{
	struct hwt_buffer code HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_images *images = &recording->history.images;

	hwt_vec_each(attachment, &attachments->list) {
		bool is_code = strcmp(attachment->name, HWT_ATTACHED_KERNEL_CODE) == 0;
		bool is_file = *attachment->name == '/';
		struct hwt_buffer *to = is_code || is_file ? &code
					: strcmp(attachment->name, HWT_ATTACHED_VDSO) == 0
						? &images->vdso
					: strcmp(attachment->name, HWT_ATTACHED_KALLSYMS) == 0
						? &images->kernel.kallsyms
						: NULL;

		if (to == &images->kernel.kallsyms && images->kernel.has_copied_names)
			continue;
		if (to && hwt_attachment_unpack(attachment, to, err) != HWT_OK)
			hwt_note_error(&recording->notes, err);
		else if (is_code)
			HWT_TRY(hwt_memory_adopt(&images->kernel.live, attachment->address, &code,
						 err));
		else if (is_file)
			HWT_TRY(hwt_bundle_prepend(&recording->bundle, attachment->name,
						   hwt_cursor_of(&code), err));
	}
	images->search.options.bundle = recording->bundle;
	return HWT_OK;
}

/* Where kallsyms had no _text, earlier recorders saved the kernel's code but wrote no map of it. */
static enum hwt_status map_unmapped_kernel(struct hwt_recording *recording,
					   const struct hwt_attachments *attachments,
					   struct hwt_error *err)
{
	const struct hwt_record everywhere = {
		.type = PERF_RECORD_MMAP,
		.misc = PERF_RECORD_MISC_KERNEL,
		.pid = HWT_NONE,
		.mmap = { .size = UINT64_MAX, .path = HWT_KERNEL_NAME "_stext" },
	};

	if (*recording->history.images.kernel.reference_symbol || recording->emulator)
		return HWT_OK;
	hwt_vec_each(attachment, &attachments->list) {
		if (strcmp(attachment->name, HWT_ATTACHED_KERNEL_CODE) == 0)
			return hwt_history_add_record(&recording->history, &everywhere, err);
	}
	return HWT_OK;
}

static void complete_sideband_events(struct hwt_recording *recording)
{
	const struct hwt_metadata *metadata = &recording->metadata;

	hwt_vec_each(sideband_event, &recording->sideband_events) {
		const struct hwt_id_entry *opened =
			hwt_id_index_find(&metadata->id_index, sideband_event->stamp);

		if (sideband_event->cpu == HWT_NONE && opened)
			sideband_event->cpu = opened->cpu;
		sideband_event->stamp = metadata->timebase.records_have_time
						? sideband_event->time
						: sideband_event->file_offset;
	}
}

/*
 * A file that was cut short has no features, but samples' registers need an architecture. Such a
 * file is mostly read on the machine that recorded it.
 */
static void guess_arch(struct hwt_recording *recording)
{
	enum hwt_protocol protocol = recording->metadata.protocol;
	struct hwt_features *features = &recording->features;
	struct utsname host;

	if (protocol)
		features->arch = protocol == HWT_PROTOCOL_INTEL_PT ? "x86_64" : "aarch64";
	else if (uname(&host) == 0)
		features->arch = hwt_arena_string(&features->strings, host.machine);
}

static void note_losses(const struct reading *r)
{
	const struct hwt_perf_file *perf = &r->recording->perf;
	struct hwt_notes *notes = &r->recording->notes;

	if (perf->is_cut_short)
		hwt_note(notes, HWT_NOTE_WARNING, "%s %s, and is read as far as it goes%s",
			 perf->file.path,
			 perf->is_unfinished ? "was never finished (its recorder was killed, ran "
					       "out of space, or is still running)"
					     : "is cut short",
			 r->recording->is_ours || r->recording->features.build_ids.count
				 ? ""
				 : "; without its build IDs, code may be taken from the wrong "
				   "build");
	if (r->lost_records)
		hwt_note_for(notes, HWT_NOTE_WARNING, HWT_CAUSE_LOST_RECORDS,
			     "the kernel dropped %" PRIu64
			     " records, so samples may be missing, and threads and code misjudged",
			     r->lost_records);
	else if (r->lost_samples)
		hwt_note(notes, HWT_NOTE_WARNING, "%" PRIu64 " sample%s got lost while recording",
			 r->lost_samples, hwt_plural(r->lost_samples));
}

static void note_aux_pauses(struct hwt_recording *recording)
{
	const struct hwt_timebase *timebase = &recording->metadata.timebase;

	if (recording->has_aux_action)
		hwt_note(&recording->notes, HWT_NOTE_NOTICE,
			 "events paused and resumed the trace (aux-action), so it shows only a "
			 "part of what ran%s",
			 timebase->conv.valid && timebase->records_have_time
				 ? ""
				 : "; without times on their clock, some pauses may lack their "
				   "break line");
}

static enum hwt_status find_kcore_dir(struct hwt_recording *recording, const char *folder,
				      struct hwt_error *err)
{
	const char *path = hwt_arena_printf(&recording->features.strings, "%s/kcore_dir", folder);

	if (path && hwt_is_folder(path))
		recording->history.images.kernel.kcore_dir = path;
	return path ? HWT_OK : hwt_no_memory(err);
}

/* The file's time is the only date that a recording has. It means nothing on another machine. */
static void date_recording(struct hwt_recording *recording, const char *path)
{
	struct hwt_search *search = &recording->history.images.search;
	const char *recorded_on = recording->features.hostname;
	struct utsname host;
	struct stat status;

	if (!search->options.is_archive && recorded_on && uname(&host) == 0 &&
	    strcmp(recorded_on, host.nodename) == 0 && stat(path, &status) == 0)
		search->recorded_at = hwt_nanoseconds(status.st_mtim);
}

/* Linux has thread IDs traced from CONTEXTIDR_EL2 only if it runs at EL2. The emulator does not. */
static void find_kernel_level(struct hwt_recording *recording)
{
	hwt_vec_each(cpu, &recording->metadata.etm.cpus) {
		cpu->kernel_is_at_el2 =
			(cpu->config & HWT_TRCCONFIGR_VMID_IS_CONTEXT) && !recording->emulator;
		cpu->traces_kernel = !recording->metadata.user_only;
	}
}

enum hwt_status hwt_perf_data_read(struct hwt_recording *recording, const struct hwt_input *input,
				   struct hwt_reader *in, struct hwt_error *err)
{
	struct reading r HWT_CLEANUP(reading_fini) = { .recording = recording };
	struct hwt_metadata *metadata = &recording->metadata;

	HWT_TRY(hwt_perf_open(&recording->perf, in, err));
	HWT_TRY(hwt_features_read(&recording->features, &recording->perf, err));
	HWT_TRY(hwt_perf_each_record(&recording->perf, take_record, &r, err));
	HWT_TRY(hwt_metadata_complete(metadata, &recording->perf, err));
	hwt_vec_each(event, &recording->perf.events)
		recording->has_aux_action |= hwt_attr_aux_action(&event->attr) != 0;
	find_kernel_level(recording);
	HWT_TRY(unpack_attachments(recording, &r.attachments, err));
	HWT_TRY(map_unmapped_kernel(recording, &r.attachments, err));
	if (recording->perf.main_path)
		HWT_TRY(find_kcore_dir(recording, input->path, err));
	date_recording(recording,
		       recording->perf.main_path ? recording->perf.main_path : input->path);
	complete_sideband_events(recording);
	if (recording->perf.is_cut_short && !recording->features.arch)
		guess_arch(recording);
	note_losses(&r);
	if (metadata->protocol == HWT_PROTOCOL_NONE)
		return HWT_OK;

	struct hwt_aux_entry *last = hwt_vec_last(&recording->fragments.buffers);
	if (last)
		last->is_cut = recording->perf.is_cut_short &&
			       last->file_offset + last->size ==
				       recording->perf.data.offset + recording->perf.data.size;
	note_aux_pauses(recording);
	HWT_TRY(find_traced_cpus(recording, err));
	HWT_TRY(hwt_fragments_sort(&recording->fragments, metadata, err));
	HWT_TRY(hwt_remove_overlap(&recording->fragments, metadata, &recording->perf.file,
				   recording->is_ours, err));
	return hwt_fragments_complete(&recording->fragments, metadata, err);
}
