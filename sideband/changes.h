/*
 * The side-band records that change which thread or code runs, in one form. They are collected
 * first and sorted later, because each CPU's records are in order of time but the file is not.
 */
#pragma once

#include "metadata/metadata.h"
#include "perfdata/record.h"
#include "sideband/space.h"

/* The kind of record that reports a context switch. One switch may have all three. */
enum hwt_switch_kind {
	HWT_SWITCH_OUT, /* of the previous thread */
	HWT_SWITCH_TRACE_START,
	HWT_SWITCH_IN,
};

struct hwt_change {
	uint64_t stamp, file_offset, time;
	size_t order; /* among the changes that one record gave rise to */
	uint32_t type;
	uint16_t misc;
	int cpu, pid, tid;
	int parent_pid, parent_tid;
	enum hwt_switch_kind switch_kind;
	const char *name; /* a thread's, or a mapped file's */
	struct hwt_build_id build_id;
	uint64_t inode;
	struct hwt_mapping mapping;
	struct hwt_cursor code, old_code; /* bytes that the record itself holds */
};

/* A zeroed one is empty. */
struct hwt_changes {
	HWT_VEC(struct hwt_change) list;
	size_t mapping_count;
	struct hwt_string_map fingerprints; /* by inode and path */
	struct hwt_arena arena; /* holds the names and the code, which tasks and images borrow */
};

/* Ignores records that change nothing. A kernel's own mapping also tells `images` where it is. */
enum hwt_status hwt_changes_add_record(struct hwt_changes *changes, struct hwt_images *images,
				       const struct hwt_record *record, struct hwt_error *err);

/* Adds a mapping for each function in the jitdumps of the processes that `changes` mention. */
enum hwt_status hwt_changes_add_jit(struct hwt_changes *changes, struct hwt_images *images,
				    const struct hwt_metadata *metadata, struct hwt_error *err);

/* The recorded fingerprint of the file that a change maps, or NULL. */
const struct hwt_fingerprint *hwt_changes_fingerprint(const struct hwt_changes *changes,
						      const struct hwt_change *change);

void hwt_changes_fini(struct hwt_changes *changes);

/* Whether the kernel gives this name to memory that has no file. */
bool hwt_is_anonymous(const char *path);
