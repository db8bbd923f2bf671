/* A recording, opened: everything but the trace bytes is read in one pass and kept. */
#pragma once

#include "aux/fragments.h"
#include "base/idset.h"
#include "base/notes.h"
#include "image/history.h"
#include "perfdata/attachment.h"

enum hwt_moment_kind {
	HWT_MOMENT_AWAY,  /* a thread got an untraced CPU */
	HWT_MOMENT_PAUSE, /* the recorder turned all tracing off, and later on again */
	HWT_MOMENT_TRIGGER,
	HWT_MOMENT_SAMPLE,
};

/* Something that has a place in the flow, but is not in the trace. */
struct hwt_moment {
	enum hwt_moment_kind kind;
	int cpu, tid;
	uint64_t stamp, time;
	uint64_t file_offset; /* of its record */
};

/* Must not be moved once opened. */
struct hwt_recording {
	struct hwt_perf_file perf;
	struct hwt_features features;
	struct hwt_metadata metadata;
	struct hwt_fragments fragments;
	struct hwt_history history;
	struct hwt_idset traced_cpus;	    /* empty if the trace was not limited to some */
	const char *emulator;		    /* NULL for a hardware recording */
	bool is_ours;			    /* hwtrace recorded it */
	struct hwt_attachments attachments; /* only while it is being opened */
	HWT_VEC(struct hwt_moment) moments; /* in file order; none of the kind AWAY */
	uint64_t samples, pauses, lost_records;
	struct hwt_notes notes;
};

/* `recording` must be zeroed, and must be closed even after a failure. */
enum hwt_status hwt_recording_open(struct hwt_recording *recording, const char *path,
				   const struct hwt_search_options *search, struct hwt_error *err);
void hwt_recording_close(struct hwt_recording *recording);

/* Fails, saying why, unless there is branch trace to decode. Notes what limits the result. */
enum hwt_status hwt_recording_check_decodable(struct hwt_recording *recording,
					      struct hwt_error *err);
