/* Lists the packets of a stream, without following the code. */
#pragma once

#include "decoders/events.h"

struct hwt_packet_listing {
	uint64_t position;
	struct hwt_cursor bytes;
	const char *name;    /* as perf and the protocol's library call it */
	const char *details; /* may be empty */
};

/* The listing is valid only during the call. */
typedef void hwt_packet_fn(void *context, const struct hwt_packet_listing *packet);

struct hwt_dumper_ops {
	/* Returns the dumper's state, or NULL after writing to `err`. */
	void *(*create)(const struct hwt_stream *stream, hwt_packet_fn *visit, void *context,
			struct hwt_error *err);

	/* Lists the packets in `bytes`, and leaves the cursor at any that may be incomplete. */
	void (*feed)(void *dumper, uint64_t position, struct hwt_cursor *bytes, bool is_last);

	void (*destroy)(void *dumper);
};
