/*
 * Opens any kind of input as a recording: a perf.data, an archive, an Arm snapshot folder, or a
 * bare buffer of trace.
 */
#pragma once

#include "input/recording.h"

/* A counts file is not a recording, and only some commands read it. */
#define HWT_COUNTS_MAGIC "HWTCOUNT"

/* These are false for a pipe, which can be read only once. */
bool hwt_is_counts_file(const char *path);
bool hwt_is_archive(const char *path);

/* `recording` must be zeroed, and must be closed even after a failure. */
enum hwt_status hwt_recording_open(struct hwt_recording *recording, const struct hwt_input *input,
				   struct hwt_error *err);
