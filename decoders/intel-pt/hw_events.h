/*
 * Reports Intel PT's PTWRITE and power packets as hardware events. The engines skip these packets,
 * so a separate scanner reads them, and reports each in order among the branches.
 */
#pragma once

#include "decoders/intel-pt/clock.h"
#include "decoders/intel-pt/step.h"
#include "decoders/walker.h"

/* Set the first three members, which are borrowed. */
struct hwt_pt_hw_events {
	struct hwt_walker *walker;
	struct hwt_pt_clock *clock;
	const struct hwt_pt_reader *reader; /* the engine's, which knows the execution mode */

	struct hwt_cursor packets; /* at the next one that the sink wants; empty if there is none */
	struct hwt_pt_parser parser;
	uint64_t last_ip;
	bool in_guest;
};

/* `packets` are those of one PSB period, from its PSB on. The reader must be at its start too. */
void hwt_pt_hw_events_start(struct hwt_pt_hw_events *scan, struct hwt_cursor packets);

/* Reports the events whose packets lie before `at`. */
void hwt_pt_hw_events_report(struct hwt_pt_hw_events *scan, const uint8_t *at);

/* The PTWRITE instruction at `ip` ran. Reports its packet, if any, and the events before that. */
void hwt_pt_hw_events_ptwrite(struct hwt_pt_hw_events *scan, uint64_t ip);
