/*
 * The two questions about intervals of ETMv4 trace (see intervals.h) that need the traced code:
 * where the kernel switches threads, and whether an interval can have run in an address space.
 */
#pragma once

#include "decoders/cs-etm/intervals.h"
#include "sideband/history.h"

/* Looks them up in the kernel's symbols and code. Both are 0 if they cannot be found. */
struct hwt_etm_switch_points hwt_etm_find_switch_points(const struct hwt_history *history);

/*
 * False if the interval's user code cannot have run in `memory_map`. Code that is mapped but cannot
 * be read is assumed to fit.
 */
bool hwt_etm_interval_fits(const struct hwt_etm_interval *interval, const struct hwt_etm_cpu *cpu,
			   const struct hwt_history *history, struct hwt_memory_map memory_map);
