/*
 * Which recordings some counts were made from, and which shards of each. A merge needs that to
 * name a shard that is missing, or that it has already.
 */
#pragma once

#include "base/call_id.h"
#include "flow/flow.h"

/* One shard of a recording. A whole recording is its only shard of one. */
struct hwt_counts_source {
	uint64_t recording; /* a checksum of it, and of the selection */
	uint32_t binary;    /* a checksum of the name of the only one that was kept; 0 for all */
	struct hwt_shard shard;
	const char *name;  /* the recording's path when it was counted; "" if it is whole */
	const char *input; /* borrowed; the file that was read for these counts */
};

/* A zeroed one is empty. */
struct hwt_counts_sources {
	HWT_VEC(struct hwt_counts_source) list; /* sorted after hwt_counts_sources_complete() */
	size_t incomplete;			/* how many recordings lack some shard */
	struct hwt_map recordings, shards;
	struct hwt_arena arena;
};

/*
 * The source of a flow's counts. `call` is the one that it selects, or NULL. Strings are borrowed.
 */
enum hwt_status hwt_counts_source_of(const struct hwt_flow *flow, const struct hwt_call_id *call,
				     struct hwt_counts_source *source, struct hwt_error *err);

/* How a source relates to those in a set. */
enum hwt_overlap {
	HWT_OVERLAP_NONE,
	HWT_OVERLAP_WHOLE_AGAIN, /* both are the whole recording, which is a way to weight it */
	HWT_OVERLAP_ALL,	 /* the set has all its counts */
	HWT_OVERLAP_SOME,	 /* the set has some of them, or may have */
};

/* Unless there is no overlap, `err` says where it is. */
enum hwt_overlap hwt_counts_sources_overlap(const struct hwt_counts_sources *sources,
					    const struct hwt_counts_source *source,
					    struct hwt_error *err);

/* One that overlaps is left out. */
enum hwt_status hwt_counts_sources_add(struct hwt_counts_sources *sources,
				       const struct hwt_counts_source *source,
				       struct hwt_error *err);

/* Sorts the list. In it, a recording that has all its shards becomes a whole one. */
void hwt_counts_sources_complete(struct hwt_counts_sources *sources);

/*
 * Finds the next recording from `*next` on in the complete list that lacks shards, and says which
 * in `message`. False if there is none.
 */
bool hwt_counts_sources_next_missing(const struct hwt_counts_sources *sources, size_t *next,
				     struct hwt_error *message);

void hwt_counts_sources_fini(struct hwt_counts_sources *sources);
