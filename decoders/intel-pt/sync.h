/*
 * Intel PT's sync points. A PSB packet starts a PSB+, which restates all that a decoder needs, and
 * ends with PSBEND. The trace from one PSB to the next is a period.
 */
#pragma once

#include "decoders/intel-pt/step.h"
#include "metadata/metadata.h"

struct hwt_pt_sync {
	const uint8_t *psb;
	bool valid;
	bool has_mode;
	bool overflows;		     /* an OVF ends it early, so it may lack any of its packets */
	uint64_t ip;		     /* where execution is, if the reader is `tracing` */
	const uint8_t *time_at;	     /* the clock is read here */
	const uint8_t *needed;	     /* the end of the bytes that had to be read */
	const uint8_t *unknown;	     /* the unknown packet that makes it invalid, or NULL */
	struct hwt_pt_reader reader; /* for the rest of the period */
};

/* Reads the PSB+ at the cursor, and moves that to the next PSB or to its end. */
struct hwt_pt_sync hwt_pt_take_sync(struct hwt_cursor *bytes, const struct hwt_metadata *metadata);

/* Whether it is known to be the host's, and so has the host's time. */
static inline bool hwt_pt_sync_is_hosts(const struct hwt_pt_sync *sync)
{
	return sync->valid && sync->reader.vmx == HWT_PT_IN_HOST;
}

/* The bytes from its TSC packet on; none if it is invalid. */
static inline struct hwt_cursor hwt_pt_sync_time(const struct hwt_pt_sync *sync)
{
	return hwt_cursor_over(sync->time_at,
			       sync->valid ? (size_t)(sync->needed - sync->time_at) : 0);
}

/* Whether anything from `reader` on, up to and with the `next` PSB+, shows that a guest runs. */
bool hwt_pt_shows_guest(struct hwt_pt_reader reader, const struct hwt_pt_sync *next);
