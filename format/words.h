/* The words for branches, places and gaps that every output shares. */
#pragma once

#include "base/numbers.h"
#include "flow/event.h"
#include "flow/summary.h"
#include "symbols/symbolizer.h"

/* perf's name for a set of branch flags, such as "tr end  syscall". Ignores HWT_BRANCH_IN_TX. */
struct hwt_kind_name {
	char text[32];
};

struct hwt_kind_name hwt_branch_kind(unsigned flags);

/* A fixed name for scripts, such as "missing_code". */
const char *hwt_gap_cause_key(enum hwt_gap_cause cause);

/* The nearest of perf's trace error codes. */
unsigned hwt_gap_perf_code(enum hwt_gap_cause cause);

/* Why the trace paused, or lost sight of a thread: a fixed name for scripts, and a message. */
struct hwt_pause_words {
	const char *key, *message;
};

struct hwt_pause_words hwt_pause_words(const struct hwt_sideband_event *event);

/* The name of perf's event for it, and the text of perf's field "synth". */
const char *hwt_hw_event_name(enum hwt_hw_event_kind kind);
void hwt_describe_hw_event(const struct hwt_hw_event *hw_event, char *text, size_t size);

/* These append plain text, which may hold any bytes from the recording. */
void hwt_describe_gap(struct hwt_buffer *out, const struct hwt_gap *gap,
		      const struct hwt_stream *stream);
void hwt_describe_remedy(struct hwt_buffer *out, const struct hwt_gap *gap);
void hwt_describe_stream(struct hwt_buffer *out, const struct hwt_stream *stream);

/* How much a problem cost, such as "3 gaps, 120 bytes". */
void hwt_describe_extent(struct hwt_buffer *out, const struct hwt_problem *problem);

/* A thread's name, or ":TID" as in perf. `spare` may be used to hold it. */
const char *hwt_task_name(const struct hwt_task *task, char spare[static 16]);

/* Appends a name as hwt_buffer_name() does, with each of the `special` characters as \xNN too. */
void hwt_put_name_without(struct hwt_buffer *out, const char *name, const char *special);

/* How text for a terminal is marked. Without colour, all are empty. */
struct hwt_palette {
	const char *heading, *name, *faint, *warning, *plain;
};

const struct hwt_palette *hwt_palette(bool has_colour);
