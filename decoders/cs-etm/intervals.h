/*
 * Splits ETMv4 trace into intervals, wherever its thread or program may change. An interval is user
 * code up to its next exception, and the kernel code that follows; either part may be absent. Only
 * packets are read, so this works before it is known whose code ran.
 */
#pragma once

#include "decoders/cs-etm/packet.h"

/* What came just before an interval. */
enum hwt_etm_cause {
	HWT_ETM_AFTER_SWITCH = 1 << 0, /* the kernel changed threads */
	HWT_ETM_AFTER_START = 1 << 1,  /* a sync point and Trace On, as when the unit is enabled */
	HWT_ETM_AFTER_TRACE_ON = 1 << 2, /* Trace On alone */
	HWT_ETM_AFTER_LOSS = 1 << 3,
};

struct hwt_etm_interval {
	uint64_t position;
	uint64_t kernel_position; /* of the kernel code after the user code; 0 if there is none */
	unsigned causes;
	int tid; /* HWT_NONE if the trace does not say */

	/*
	 * The rest describe the user code. `end` is the address that its exception would return to,
	 * or 0 if no exception was seen.
	 */
	bool is_user, is_64_bit, ends_in_call;
	uint64_t start, end;

	/*
	 * Its first atoms, as in hwt_etm_atoms, and the address that they led to if that is known.
	 */
	uint64_t atoms, target;
};

/* The two addresses that arm64 Linux reaches only by returning from cpu_switch_to(). */
struct hwt_etm_switch_points {
	uint64_t resumed, forked; /* 0 if not known */
};

/* Set the first two members, and zero the rest. */
struct hwt_etm_splitter {
	const struct hwt_etm_cpu *cpu;
	struct hwt_etm_switch_points switch_points;
	HWT_VEC(struct hwt_etm_interval) list;

	/* What the packets since the last atom or exception have said. */
	struct hwt_etm_context context;
	uint64_t address, position;
	unsigned causes;
	bool has_address, has_position, is_synced;

	bool in_user_code, takes_atoms;
	bool out_of_memory;
};

/* Splits the next bytes, which lie at `position`. All but the first must start at a sync point. */
void hwt_etm_split(struct hwt_etm_splitter *splitter, struct hwt_cursor bytes, uint64_t position);

/* Whether the first context packet in `bytes` has a thread ID. False if there is none. */
bool hwt_etm_names_thread(const struct hwt_etm_cpu *cpu, struct hwt_cursor bytes);
