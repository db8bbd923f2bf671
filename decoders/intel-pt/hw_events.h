/* PTWRITE and power packets, which a scanner of their own tells in their place among the branches.
 */
#pragma once

#include "decoders/intel-pt/packet.h"

struct hwt_pt_period;

struct hwt_pt_hw_events {
	struct hwt_cursor packets; /* at the next one that is wanted; empty if there is none */
	uint64_t last_ip;
};

/* `packets` are those of the period, from its PSB on. */
void hwt_pt_hw_events_start(struct hwt_pt_period *period, struct hwt_cursor packets);

/* Tells those whose packets lie before `at`. */
void hwt_pt_hw_events_report(struct hwt_pt_period *period, const uint8_t *at);

/* The PTWRITE instruction at `ip` ran: tells those up to its packet, if it has one. */
void hwt_pt_hw_events_ptwrite(struct hwt_pt_period *period, uint64_t ip);
