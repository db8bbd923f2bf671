/* Exact counts of ranges and branches, binary by binary: all that a compiler or coverage needs. */
#pragma once

#include "flow/flow.h"

/* In place of an offset: the branch came from, or went to, some other code. */
#define HWT_OUTSIDE UINT64_MAX

/* File offsets. A range reaches `to` its last instruction. */
struct hwt_count {
	uint64_t from, to, times;
};

struct hwt_count_list {
	struct hwt_count *items;
	size_t count, capacity;
	size_t tidy; /* how many there were when it was last sorted and had no repeats */
};

struct hwt_binary {
	const char *path;
	struct hwt_build_id build_id; /* its key; without one, the path is */
	enum hwt_mode mode;
	struct hwt_count_list ranges, branches;
	struct hwt_image *image; /* NULL unless hwt_binary_open() found its file */
};

/* A zeroed one is empty. Its lists are tidy after hwt_counts_complete(). */
struct hwt_counts {
	HWT_VEC(struct hwt_binary *) binaries;
	enum hwt_protocol protocol;
	uint64_t gaps;
	bool is_emulated;
	bool is_partial; /* some of it is from snapshots, or was paused */

	struct hwt_map by_key;
	struct hwt_arena arena;
};

/* Each of these adds to `counts`. */
enum hwt_status hwt_counts_collect(struct hwt_counts *counts, struct hwt_flow *flow,
				   struct hwt_error *err);
enum hwt_status hwt_counts_merge(struct hwt_counts *counts, const struct hwt_counts *more,
				 struct hwt_error *err);

/* The entry that is the same binary as `like`, made if need be. NULL if memory ran out. */
struct hwt_binary *hwt_counts_binary(struct hwt_counts *counts, const struct hwt_binary *like);

/* Sorts the binaries by path, and their lists by offset. */
void hwt_counts_complete(struct hwt_counts *counts);

/* Looks for the binary's file. A warning names one that is missing. */
void hwt_binary_open(struct hwt_binary *binary, struct hwt_images *images);

/* Drops all binaries but the one that `path` is a build of. The error says why there is none. */
enum hwt_status hwt_counts_keep_only(struct hwt_counts *counts, const char *path,
				     struct hwt_error *err);

void hwt_counts_fini(struct hwt_counts *counts);

/* The branch flags of an instruction in an opened binary; 0 if there is none. */
unsigned hwt_binary_flags_at(const struct hwt_binary *binary, uint64_t offset);
