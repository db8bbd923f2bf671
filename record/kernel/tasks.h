/* Reads from /proc the tasks that were running before the recording began, and their mappings. */
#pragma once

#include "record/recorder.h"

/* Adds the threads of a process. */
enum hwt_status hwt_tasks_add_threads(struct hwt_idset *threads, int pid, struct hwt_error *err);

/* Adds the threads that -p and -t name, or else the command. Fails if one does not exist. */
enum hwt_status hwt_tasks_find_targets(const struct hwt_recorder *recorder,
				       struct hwt_idset *threads, struct hwt_error *err);

/* HWT_NONE if the thread has gone. */
int hwt_tasks_process_of(int tid);

/*
 * Synthesizes COMM and MMAP2 records from /proc: for `threads`, or for all tasks if that is empty.
 */
enum hwt_status hwt_tasks_synthesize(struct hwt_recorder *recorder, const struct hwt_idset *threads,
				     struct hwt_error *err);

/* Notes the build ID of the file in an MMAP2 record, now, before it can be replaced. */
enum hwt_status hwt_tasks_note_file(struct hwt_recorder *recorder, const struct hwt_record *mapping,
				    struct hwt_error *err);
