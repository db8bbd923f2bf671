/*
 * The anchor of a sync point is the packet with which both an address and a context have followed
 * it, with no instruction run since that address. From there on a decoder's state depends on
 * nothing earlier, so one worker can stop there and another start.
 */
#pragma once

#include "decoders/cs-etm/packet.h"

/* A zeroed one awaits a Trace Info. */
struct hwt_etm_anchor_search {
	const uint8_t *trace_info; /* whose anchor is awaited; NULL if none is */
	bool has_address, has_context;
};

/* Give it each resolved packet. At an anchor it returns where the Trace Info is, and else NULL. */
const uint8_t *hwt_etm_seek_anchor(struct hwt_etm_anchor_search *search,
				   const struct hwt_etm_cpu *cpu,
				   const struct hwt_etm_packet *packet);

/* See `overlap` in struct hwt_protocol_ops. */
size_t hwt_etm_overlap(struct hwt_cursor bytes, const struct hwt_etm_cpu *cpu);
