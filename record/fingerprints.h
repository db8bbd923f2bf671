/*
 * Saves a fingerprint of each mapped file that has no build ID, so that readers notice a rebuild.
 */
#pragma once

#include "base/string_map.h"
#include "base/vec.h"
#include "elf/elf.h"
#include "perfdata/writer.h"

/* Zero it, and set the first two members. */
struct hwt_fingerprints {
	struct hwt_perf_writer *writer; /* borrowed */
	struct timespec started;	/* in real time */

	/*
	 * The paths whose files changed while they were recorded, so that no one fingerprint holds.
	 */
	HWT_VEC(const char *) changed;

	struct hwt_string_map files;		     /* by inode and path */
	HWT_VEC(struct hwt_mapped_file *) postponed; /* large files, which are still open */
};

/* `elf` is the file that was opened for `map`, or is closed. It may be taken over. */
enum hwt_status hwt_fingerprints_add(struct hwt_fingerprints *fingerprints,
				     const struct hwt_mmap_record *map, struct hwt_elf *elf,
				     struct hwt_error *err);

/* Writes those of the large files. Call it once tracing has stopped. */
enum hwt_status hwt_fingerprints_finish(struct hwt_fingerprints *fingerprints,
					struct hwt_error *err);

void hwt_fingerprints_fini(struct hwt_fingerprints *fingerprints);
