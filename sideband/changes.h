/* Inside the history: what its builders and its queries share. */
#pragma once

#include "sideband/history.h"

/* A side-band record, kept until all are known: each CPU's are in order, but the file is not. */
struct hwt_change {
	uint64_t stamp, file_offset, time;
	size_t order; /* among those that come of one record */
	uint32_t type;
	uint16_t misc;
	int cpu, pid, tid;
	int parent_pid, parent_tid;
	enum hwt_switch_kind switch_kind;
	const char *name; /* a thread's, or a mapped file's */
	struct hwt_build_id build_id;
	uint64_t inode;
	struct hwt_mapping mapping;
	struct hwt_cursor code, old_code; /* that the record itself holds */
};

struct hwt_timeline {
	HWT_VEC(struct hwt_task) tasks;
};

struct hwt_schedule {
	HWT_VEC(struct hwt_switch) switches;
};

bool hwt_is_anonymous(const char *path);

/* What the recorder saved of the file that a change maps, or NULL. */
const struct hwt_fingerprint *hwt_change_fingerprint(const struct hwt_history *history,
						     const struct hwt_change *change);

/* Adds a mapping for each function in the jitdumps of the processes that `changes` mention. */
enum hwt_status hwt_changes_add_jit(struct hwt_history *history,
				    const struct hwt_metadata *metadata, struct hwt_error *err);

/* Sets `first_replacement`, once the spaces are sealed. */
void hwt_history_find_replacement(struct hwt_history *history, const struct hwt_metadata *metadata);
