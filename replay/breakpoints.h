/*
 * The breakpoints, and which segments are known to hold none of them. That lets a long run pass
 * over most of the trace at the speed of counting, on all cores.
 */
#pragma once

#include "flow/survey/scan.h"
#include "replay/modules.h"

#define HWT_MOST_BREAKPOINTS 65536

/* A zeroed one has none. */
struct hwt_breakpoints {
	struct hwt_addresses addresses;

	/* What is known holds for these. GDB removes and inserts them all at each stop. */
	struct hwt_addresses examined;
	struct hwt_locations locations;
	HWT_VEC(bool) is_examined, may_hit; /* by segment */
};

void hwt_breakpoints_fini(struct hwt_breakpoints *breakpoints);

/* Both do nothing if that is so already. */
enum hwt_status hwt_breakpoints_insert(struct hwt_breakpoints *breakpoints, uint64_t address,
				       struct hwt_error *err);
void hwt_breakpoints_remove(struct hwt_breakpoints *breakpoints, uint64_t address);

/* GDB takes a library's breakpoints to vanish with it. `before` is a stamp of the last epoch. */
void hwt_breakpoints_remove_unloaded(struct hwt_breakpoints *breakpoints,
				     const struct hwt_modules *modules, uint64_t before);

bool hwt_breakpoints_have(const struct hwt_breakpoints *breakpoints, uint64_t address);

/* Before a run: forgets what is known of the segments, if the breakpoints have changed. */
enum hwt_status hwt_breakpoints_prepare(struct hwt_breakpoints *breakpoints,
					const struct hwt_flow *flow,
					const struct hwt_modules *modules, struct hwt_error *err);

/* Sets `may_hit` for segments that the caller has marked as examined. It sorts the list. */
enum hwt_status hwt_breakpoints_examine(struct hwt_breakpoints *breakpoints, struct hwt_flow *flow,
					struct hwt_segment_list *segments, struct hwt_error *err);
