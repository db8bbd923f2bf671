/*
 * An open recording. Everything in the input but the trace bytes is read once and kept here: the
 * metadata, where the trace is, and the side-band, which is the records that say who ran which code
 * when. input/open.h makes one.
 */
#pragma once

#include "aux/fragments.h"
#include "base/idset.h"
#include "base/notes.h"
#include "sideband/history.h"

enum hwt_sideband_event_kind {
	HWT_SIDEBAND_UNTRACED, /* a thread got an untraced CPU, or an event paused its trace */
	HWT_SIDEBAND_PAUSE,    /* the recorder turned all tracing off, and later on again */
	HWT_SIDEBAND_TRIGGER,
	HWT_SIDEBAND_SAMPLE,
};

/*
 * An event that comes from a side-band record, not from the trace, and is merged into the decoded
 * flow by its stamp (see struct hwt_aux_range).
 */
struct hwt_sideband_event {
	enum hwt_sideband_event_kind kind;
	int cpu, tid;
	uint64_t stamp, time;
	uint64_t file_offset; /* of its record; 0 if it was derived from a context switch */
	/* A sample's is that of its event. For UNTRACED, HWT_AUX_PAUSE if a pause caused it. */
	uint32_t aux_action;
};

static inline bool hwt_sideband_event_is_of_switch(const struct hwt_sideband_event *sideband_event)
{
	return sideband_event->kind == HWT_SIDEBAND_UNTRACED && !sideband_event->file_offset;
}

/* The input, as the user describes it. Strings are borrowed, and all but `path` may be NULL. */
struct hwt_input {
	const char *path;
	struct hwt_search_options search;
	HWT_VEC(const char *) images; /* FILE[:OFFSET:SIZE][@ADDRESS] */
	const char *cpu_model;
	const char *buffer; /* the only one of an Arm snapshot that is wanted */
	bool timeless;	    /* the trace's timestamps are to be ignored */
	bool keeps_original;

	/* For a bare buffer: */
	enum hwt_protocol raw;
	bool formatted;
	HWT_VEC(const char *) registers; /* NAME=VALUE */
	bool shows_kernel;
};

void hwt_input_fini(struct hwt_input *input);

static inline bool hwt_input_has_kernel(const struct hwt_input *input)
{
	return input->shows_kernel || input->search.vmlinux || input->search.kallsyms;
}

/* An STM, ITM or other source that shares a buffer with the trace of CPUs. */
struct hwt_other_source {
	const char *name, *type, *buffer;
	int trace_id; /* HWT_NONE if the snapshot does not say */
};

/* A file of an Arm snapshot. */
struct hwt_snapshot_file {
	const char *name;      /* as the snapshot spells it */
	const char *path;      /* where that led when the folder was read */
	bool is_ini_or_buffer; /* dumps are among the images */
};

/* Where --image had put a file when the archive was made. */
struct hwt_archived_mapping {
	const char *path;
	struct hwt_mapping mapping; /* without its image */
};

/*
 * Must not be moved once opened. If the input is not a perf.data, only `perf.file` is
 * set in `perf`.
 */
struct hwt_recording {
	struct hwt_input input;	   /* the user's options and an archive's, without `images` */
	struct hwt_bundle *bundle; /* owned; NULL unless it came in an archive */
	HWT_VEC(struct hwt_archived_mapping) archived_mappings;
	struct hwt_file original;    /* the unconverted file, if asked for; a snapshot has none */
	const char *snapshot_folder; /* NULL for other input. An archive's is not on this machine */
	HWT_VEC(struct hwt_snapshot_file) snapshot_files;
	struct hwt_perf_file perf;
	struct hwt_features features;
	struct hwt_metadata metadata;
	struct hwt_fragments fragments;
	struct hwt_history history;
	struct hwt_idset traced_cpus; /* empty if the trace was not limited to some */
	const char *emulator;	      /* NULL for a hardware recording */
	bool is_ours;		      /* hwtrace recorded it */
	bool has_aux_action;	      /* other events pause or resume the trace */
	HWT_VEC(struct hwt_other_source) other_sources;
	HWT_VEC(struct hwt_sideband_event)
	sideband_events; /* in file order; none of the kind UNTRACED */
	uint64_t samples, pauses;
	struct hwt_notes notes;
};

void hwt_recording_close(struct hwt_recording *recording);
