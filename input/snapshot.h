/*
 * What the readers of an Arm trace snapshot share. The format is Arm's "Trace and Debug Snapshot
 * File Format", version 0.2, which Arm DS and CSAL write. snapshot.ini lists an .ini file for each
 * device, and one that says which trace source serves which core and writes to which buffer.
 */
#pragma once

#include "input/ini.h"
#include "input/recording.h"

struct hwt_snapshot_device {
	struct hwt_ini ini;
	const char *name, *type;
	int cpu; /* a core's index among the cores; HWT_NONE for any other device */
};

struct hwt_snapshot_buffer {
	const char *section, *name;
};

struct hwt_snapshot {
	struct hwt_recording *recording;
	struct hwt_arena *strings;
	const char *folder;
	const char *only_buffer; /* NULL for all */
	struct hwt_ini main, trace;
	HWT_VEC(struct hwt_snapshot_device) devices;
	HWT_VEC(struct hwt_snapshot_buffer) buffers;
};

/*
 * The path of a file that a snapshot in `folder` names, perhaps as on Windows. NULL without memory.
 */
const char *hwt_snapshot_path(struct hwt_arena *strings, const char *folder,
			      struct hwt_cursor name);

/* The same for this snapshot, which may be in an archive. It lists the file in the recording. */
const char *hwt_snapshot_locate(struct hwt_snapshot *s, struct hwt_cursor name, bool is_dump);

/* Opens a file at such a path. */
enum hwt_status hwt_snapshot_open_file(const struct hwt_recording *recording, const char *path,
				       struct hwt_file *file, struct hwt_error *err);

/* `*image` is set even if the file is missing, unless memory ran out. */
enum hwt_status hwt_snapshot_open_dump(struct hwt_snapshot *s, const char *name,
				       struct hwt_image **image, struct hwt_error *err);

/* Maps the dumps that each core can see. */
enum hwt_status hwt_snapshot_add_memory(struct hwt_snapshot *s, struct hwt_error *err);

/* Describes the trace sources that are to be read from a buffer. */
enum hwt_status hwt_snapshot_add_sources(struct hwt_snapshot *s, const char *buffer,
					 bool is_formatted, struct hwt_error *err);

/* Says why the buffers have no source of instruction trace. */
enum hwt_status hwt_snapshot_fail_for_no_source(const struct hwt_snapshot *s,
						struct hwt_error *err);

/* The next item of a list with commas; empty items are passed over. False at the end. */
static inline bool hwt_snapshot_next_item(struct hwt_cursor *list, struct hwt_cursor *item)
{
	while (hwt_cursor_left(list)) {
		*item = hwt_text_trim(hwt_text_until(list, ','));
		if (hwt_cursor_left(item))
			return true;
	}
	return false;
}
