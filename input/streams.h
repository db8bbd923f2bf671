/*
 * Sorts a recording's trace into streams, one for each CPU or thread, and gives each the
 * metadata of the CPU that produced it. Decoding and dumping both start from here, so they
 * cannot disagree on that.
 */
#pragma once

#include "aux/window.h"
#include "decoders/events.h"
#include "input/recording.h"

/* A chunk is the bytes that one stream has in one fragment. */
struct hwt_chunk {
	const struct hwt_fragment *fragment;
	struct hwt_stream *stream;
	uint64_t size;
	struct hwt_bookmarks bookmarks; /* a few, so that formatted trace can be skipped unread */
};

/* A zeroed one is empty. */
struct hwt_streams {
	HWT_VEC(struct hwt_stream *) list; /* by CPU, then thread; `index` is the position here */
	HWT_VEC(struct hwt_chunk) chunks;  /* in the order of their fragments */
	struct hwt_map by_key;
	struct hwt_arena arena;
};

/* Fails if trace comes from a CPU that has no metadata. May add to the recording's notes. */
enum hwt_status hwt_streams_find(struct hwt_streams *streams, struct hwt_recording *recording,
				 unsigned jobs, struct hwt_error *err);
void hwt_streams_fini(struct hwt_streams *streams);
