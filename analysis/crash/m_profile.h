/* Finds a crash in firmware, which has no signals: a fault whose handler never returns. */
#pragma once

#include "analysis/crash/thread_ends.h"

/*
 * Looks at the last fault in the trace, or among its last `most_events`. `end->fault` stays
 * HWT_FAULT_NONE if there is none, or if its handler returned.
 */
enum hwt_status hwt_m_profile_find_fault(struct hwt_flow *flow, uint64_t most_events,
					 struct hwt_thread_end *end, struct hwt_error *err);
