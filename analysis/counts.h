/*
 * How often each taken branch, and each straight range of code between two of them, ran in each
 * program or library. Compilers' profiles and coverage are made from these counts.
 */
#pragma once

#include "analysis/counts_sources.h"

/* In place of an offset: the branch came from, or went to, some other code. */
#define HWT_OUTSIDE UINT64_MAX

/* A branch, or a range from its first instruction to its last. `from` and `to` are file offsets. */
struct hwt_count {
	uint64_t from, to, times;
	enum hwt_mode mode; /* only of a range */
};

struct hwt_count_list {
	struct hwt_count *items;
	size_t count, capacity;
	size_t sorted; /* how many of the first items are in order, with no repeats */
};

struct hwt_binary {
	const char *path;
	struct hwt_build_id build_id; /* identifies it; without one, the path does */
	enum hwt_mode mode;	      /* the highest of its ranges' */

	/* An old counts file called all its ranges Thumb, though some may be A32. */
	bool lacks_modes;

	/* What shows a rebuild of a file without a build ID. As in struct hwt_image. */
	struct hwt_fingerprint fingerprint;
	uint64_t recorded_at;

	struct hwt_count_list ranges, branches;
	struct hwt_image *image; /* NULL until its file has been found */
};

/* A zeroed one is empty. Its lists are sorted after hwt_counts_complete(). */
struct hwt_counts {
	HWT_VEC(struct hwt_binary *) binaries;
	struct hwt_counts_sources sources;
	enum hwt_protocol protocol;
	uint64_t gaps;
	uint64_t pauses; /* by the recorder */
	bool is_emulated;

	/*
	 * Some code may have run more often than was counted. The next two are among the reasons.
	 */
	bool is_partial;
	bool is_selection;   /* only some threads, CPUs or times were counted */
	bool has_aux_action; /* events paused and resumed the trace */

	struct hwt_map by_key;
	struct hwt_arena arena;
};

/* Each of these adds to `counts`. The first counts only the flow's shard, and adds no source. */
enum hwt_status hwt_counts_collect(struct hwt_counts *counts, struct hwt_flow *flow,
				   struct hwt_error *err);
enum hwt_status hwt_counts_merge(struct hwt_counts *counts, const struct hwt_counts *more,
				 struct hwt_error *err);

/*
 * The same for use while the recording is open: all its code is kept, with a file or without, at
 * the offsets of its image. The binaries are opened.
 */
enum hwt_status hwt_counts_collect_by_image(struct hwt_counts *counts, struct hwt_flow *flow,
					    struct hwt_error *err);

/* The part of a merge that does not concern the binaries. */
void hwt_counts_merge_totals(struct hwt_counts *counts, const struct hwt_counts *more);

/* The entry that is the same binary as `like`, made if need be. NULL if memory ran out. */
struct hwt_binary *hwt_counts_binary(struct hwt_counts *counts, const struct hwt_binary *like);

/*
 * The same within one recording, where a build may have run under several paths. It is known by
 * the first in the alphabet, so that its name does not depend on which worker or shard met it.
 */
struct hwt_binary *hwt_counts_binary_of_recording(struct hwt_counts *counts,
						  const struct hwt_binary *like);

/* Sorts the binaries by path, and their lists by offset. */
void hwt_counts_complete(struct hwt_counts *counts);

/* These look for the binary's file, and are false if it is missing. The second then warns. */
bool hwt_binary_find(struct hwt_binary *binary, struct hwt_images *images);
bool hwt_binary_open(struct hwt_binary *binary, struct hwt_images *images);

/*
 * Drops all binaries but the one that `path` is a build of. The error says why there is none. Where
 * shards are missing it may have run in those, so none is no error.
 */
enum hwt_status hwt_counts_keep_only(struct hwt_counts *counts, const char *path,
				     struct hwt_error *err);

void hwt_counts_fini(struct hwt_counts *counts);

/* The instruction set at an offset in an opened binary, whether or not the code there ran. */
enum hwt_mode hwt_binary_mode_at(const struct hwt_binary *binary, uint64_t offset);

/* The branch flags of an instruction in an opened binary; 0 if there is none. */
unsigned hwt_binary_flags_at(const struct hwt_binary *binary, uint64_t offset);
