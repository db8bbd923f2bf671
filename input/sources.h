/*
 * The readers behind hwt_recording_open(), one for each kind of input. Each fills in the
 * recording's metadata, fragments and side-band.
 */
#pragma once

#include "input/recording.h"

/* `in` is at the start of `recording->perf.file`. */
enum hwt_status hwt_perf_data_read(struct hwt_recording *recording, const struct hwt_input *input,
				   struct hwt_reader *in, struct hwt_error *err);

bool hwt_is_snapshot(const char *path);

/* Reads the one at `recording->snapshot_folder`. */
enum hwt_status hwt_snapshot_read(struct hwt_recording *recording, struct hwt_error *err);

enum hwt_status hwt_bare_read(struct hwt_recording *recording, const struct hwt_input *input,
			      struct hwt_reader *in, struct hwt_error *err);

/*
 * Unpacks an archive, adds what it says to `recording->input`, and points `in` at
 * the recording inside. If that is a snapshot, it sets `recording->snapshot_folder` instead.
 */
enum hwt_status hwt_archive_unpack(struct hwt_recording *recording, struct hwt_reader *in,
				   struct hwt_error *err);

/* Maps the files of --image: those of an archive, and then those of `input`. */
enum hwt_status hwt_map_user_images(struct hwt_recording *recording, const struct hwt_input *input,
				    struct hwt_error *err);
