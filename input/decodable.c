#include "input/decodable.h"

#include "base/causes.h"

/* Whether the kernel reported no trace at all, and gave this flag as the reason. */
static bool is_empty_because(const struct hwt_recording *recording, uint64_t flag)
{
	uint64_t flags = 0;

	hwt_vec_each(aux, &recording->fragments.aux_records) {
		if (aux->size)
			return false;
		flags |= aux->flags;
	}
	return flags & flag;
}

static enum hwt_status explain_no_buffers(const struct hwt_recording *recording,
					  struct hwt_error *err)
{
	const char *path = recording->perf.file.path;

	if (!recording->perf.events.count)
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s has no trace: its buffer is empty", path);
	if (recording->perf.is_cut_short)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s has no AUX data: it is cut short before any", path);
	if (is_empty_because(recording, PERF_AUX_FLAG_PARTIAL))
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s has no AUX data: that CPU cannot trace while KVM has "
				"virtualization on. Stop all virtual machines, and record again",
				path);
	if (is_empty_because(recording, PERF_AUX_FLAG_TRUNCATED))
		return hwt_fail(
			err, HWT_ERR_CORRUPT,
			"%s has no AUX data: the trace unit never started. Its sink was "
			"busy, or it rejects a term or filter; `hwtrace doctor` tells which",
			path);
	hwt_vec_each(event, &recording->perf.events) {
		if (event->attr.sample_type & PERF_SAMPLE_AUX)
			return hwt_fail_for(
				err, HWT_ERR_CORRUPT, HWT_CAUSE_EMPTY_AUX_SAMPLES,
				"%s was recorded with AUX sampling, but none of its %" PRIu64
				" samples holds trace",
				path, recording->samples);
	}
	if (recording->metadata.pt.snapshot || recording->metadata.etm.snapshot)
		return hwt_fail_for(err, HWT_ERR_CORRUPT, HWT_CAUSE_NO_SNAPSHOT_TAKEN,
				    "%s has no AUX data: it was recorded in snapshot mode, and no "
				    "snapshot with any trace was taken",
				    path);
	if (recording->fragments.aux_records.count)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s has no AUX data: the kernel announced trace in %zu AUX "
				"records, but the recorder "
				"saved none of it. Record again",
				path, recording->fragments.aux_records.count);
	return hwt_fail(err, HWT_ERR_CORRUPT,
			"%s has no AUX data: the trace unit produced nothing. Check that the "
			"program ran on a traced CPU",
			path);
}

static void note_time_limits(struct hwt_recording *recording)
{
	const struct hwt_timebase *timebase = &recording->metadata.timebase;
	const struct hwt_replacement *replaced = &recording->history.first_replacement;
	struct hwt_notes *notes = &recording->notes;

	if (!timebase->trace_has_ticks)
		hwt_note(notes, HWT_NOTE_DETAIL,
			 "the trace has no timestamps: times and order are those of its AUX "
			 "records, if any");
	else if (!timebase->conv.valid)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "the trace's timestamps cannot be turned into nanoseconds: they order the "
			 "output, "
			 "and each tick is shown as if it were one");

	/* Under emulation, each such change ends an AUX record. */
	if (replaced->pid && !recording->emulator &&
	    !(timebase->conv.valid && timebase->records_have_time))
		hwt_note(notes, HWT_NOTE_WARNING,
			 "in process %d, %s took the place of %s at %#" PRIx64
			 ". The trace has no usable "
			 "timestamps to say just when, so what ran shortly before may be decoded "
			 "against "
			 "the wrong file",
			 replaced->pid, replaced->after->path, replaced->before->path,
			 replaced->address);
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
	note_time_limits(recording);
	if (metadata->protocol == HWT_PROTOCOL_INTEL_PT && metadata->pt.per_cpu &&
	    (!recording->emulator || metadata->pt.snapshot) &&
	    (!metadata->timebase.conv.valid || metadata->pt.switches < HWT_PT_SWITCHES_PER_TASK))
		hwt_note_for(notes, HWT_NOTE_WARNING, HWT_CAUSE_THREADS_UNCERTAIN,
			     "this per-CPU trace lacks timestamps or switch records, so a branch "
			     "may be charged to the wrong thread");
}

enum hwt_status hwt_recording_check_decodable(struct hwt_recording *recording, bool needs_flow,
					      struct hwt_error *err)
{
	const struct hwt_metadata *metadata = &recording->metadata;

	if (metadata->protocol == HWT_PROTOCOL_NONE && recording->perf.is_cut_short &&
	    !recording->samples)
		return explain_no_buffers(recording, err);
	if (metadata->protocol == HWT_PROTOCOL_NONE)
		return hwt_fail_for(err, HWT_ERR_UNSUPPORTED, HWT_CAUSE_NO_HARDWARE_TRACE,
				    "%s holds no hardware trace, only %" PRIu64
				    " ordinary sample%s",
				    recording->perf.file.path, recording->samples,
				    hwt_plural(recording->samples));
	if (!recording->fragments.buffers.count)
		return explain_no_buffers(recording, err);
	note_limits(recording);
	if (!needs_flow || hwt_metadata_shows_flow(metadata))
		return HWT_OK;
	return hwt_fail_for(err, HWT_ERR_UNSUPPORTED, HWT_CAUSE_NO_FLOW,
			    "%s was recorded with %s, so it does not show the program's flow",
			    recording->perf.file.path,
			    metadata->pt.config & HWT_PT_CONFIG_NOTNT ? "notnt" : "branch=0");
}
