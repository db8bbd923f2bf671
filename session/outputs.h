/*
 * The files that a session writes. They have no names until all are whole, and then appear
 * together, unless one of them would replace a file that the session has read.
 */
#pragma once

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/read_log.h"
#include "base/vec.h"

/* A zeroed one is empty. */
struct hwt_outputs {
	struct hwt_read_log reads; /* start it before the first input is touched */
	HWT_VEC(struct hwt_atomic_file) files;
	struct hwt_output current; /* writes to the last file */
	const char *new_folder;	   /* borrowed; removed again if it stays empty */
};

/* Flushes `current`, and points it at a new file. `path` is borrowed, and may be "-". */
enum hwt_status hwt_outputs_add(struct hwt_outputs *outputs, const char *path, mode_t mode,
				struct hwt_error *err);

/* Creates the folder, unless it is there. */
enum hwt_status hwt_outputs_add_folder(struct hwt_outputs *outputs, const char *path,
				       struct hwt_error *err);

/* Gives the files their names. `current` must have been flushed. */
enum hwt_status hwt_outputs_publish(struct hwt_outputs *outputs, struct hwt_error *err);

void hwt_outputs_fini(struct hwt_outputs *outputs);
