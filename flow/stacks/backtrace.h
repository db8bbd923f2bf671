/*
 * Finds a thread's call stack at one event. It takes a pass over the whole trace, but like the
 * aggregators it leaves the ordinary calls to the workers.
 */
#pragma once

#include "flow/flow.h"

/* A zeroed one is empty. */
struct hwt_callers {
	HWT_VEC(struct hwt_location) list; /* innermost first */
	bool is_whole;			   /* it reaches the thread's start */
};

void hwt_callers_fini(struct hwt_callers *callers);

/*
 * Lists the calls that were open just before the last such branch, up to `origin`'s time. It must
 * be one that workers pass on: an exception, a system call, or a return that no call explains. In a
 * forked process, the older calls come from its parent. This overwrites the flow's selection.
 */
enum hwt_status hwt_backtrace_at(struct hwt_flow *flow, const struct hwt_origin *origin,
				 const struct hwt_branch *branch, struct hwt_callers *callers,
				 struct hwt_error *err);
