/*
 * Splits ETMv4 trace wherever its thread or program may change. Only packets are read, so this
 * works before it is known whose code ran.
 */
#pragma once

#include "decoders/cs-etm/packet.h"
#include "sideband/history.h"

/* What came just before a stretch. */
enum hwt_etm_cause {
	HWT_ETM_AFTER_SWITCH = 1 << 0, /* the kernel changed threads */
	HWT_ETM_AFTER_START = 1 << 1,  /* a sync point and Trace On, as when the unit is enabled */
	HWT_ETM_AFTER_TRACE_ON = 1 << 2, /* Trace On alone */
	HWT_ETM_AFTER_LOSS = 1 << 3,
};

/* User code up to its next exception, and the kernel code that follows. Either may be absent. */
struct hwt_etm_stretch {
	uint64_t position;
	uint64_t kernel_position; /* of the kernel code after the user code; 0 if there is none */
	unsigned causes;
	int tid; /* HWT_NONE if the trace does not say */

	/* Of the user code. `end` is where its exception would return to, or 0 if none was seen. */
	bool is_user, is_64_bit, ends_in_call;
	uint64_t start, end;

	/* Its first atoms, as in hwt_etm_atoms, and the address that they led to if that is known.
	 */
	uint64_t atoms, target;
};

/* The two places that arm64 Linux reaches only by the return from cpu_switch_to(). */
struct hwt_etm_switch_points {
	uint64_t resumed, forked; /* 0 if not known */
};

/* Set the first two members, and zero the rest. */
struct hwt_etm_splitter {
	const struct hwt_etm_cpu *cpu;
	struct hwt_etm_switch_points switch_points;
	HWT_VEC(struct hwt_etm_stretch) list;

	/* What the packets since the last atom or exception have said. */
	struct hwt_etm_context context;
	uint64_t address, position;
	unsigned causes;
	bool has_address, has_position, is_synced;

	bool awaits_context; /* the first since a sync point */
	bool in_user_code, takes_atoms;
	bool out_of_memory;
};

/* Goes on with the bytes at `position`, which start at a sync point unless they are the first. */
void hwt_etm_split(struct hwt_etm_splitter *splitter, struct hwt_cursor bytes, uint64_t position);

/* Whether the first context in `bytes` names a thread. False if there is none. */
bool hwt_etm_names_thread(const struct hwt_etm_cpu *cpu, struct hwt_cursor bytes);

struct hwt_etm_switch_points hwt_etm_find_switch_points(const struct hwt_history *history);

/* False if the stretch's user code cannot have run in `scene`. Code that is not at hand may have.
 */
bool hwt_etm_stretch_fits(const struct hwt_etm_stretch *stretch, const struct hwt_etm_cpu *cpu,
			  const struct hwt_history *history, struct hwt_memory_map memory_map);
