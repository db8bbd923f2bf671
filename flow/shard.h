/*
 * A shard is one of several parts of a recording that separate processes count. The streams' bytes
 * are laid end to end and cut into equal lengths, and each cut then moves on to a sync point. So
 * the parts depend only on the recording and on how many there are.
 */
#pragma once

#include "input/streams.h"

#define HWT_MOST_SHARDS 1000000

/* A zeroed one is the whole recording, as is the only one of one. */
struct hwt_shard {
	uint32_t index, count;
};

/* A segment must start at the first sync point from here on. */
struct hwt_cut {
	const struct hwt_chunk *chunk; /* NULL at the end of all trace */
	uint64_t position;
};

/* A zeroed one has no cuts. */
struct hwt_shard_cuts {
	struct hwt_cut start, end;
	struct hwt_cut lead_in; /* shortly before the start: see flow/lead_in.h */
};

enum hwt_status hwt_shard_find_cuts(struct hwt_shard shard, const struct hwt_streams *streams,
				    struct hwt_shard_cuts *cuts, struct hwt_error *err);

/* The position of the first cut in `chunk` beyond `position`; UINT64_MAX if there is none. */
uint64_t hwt_shard_next_cut(const struct hwt_shard_cuts *cuts, const struct hwt_chunk *chunk,
			    uint64_t position);
