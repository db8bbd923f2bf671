/*
 * Finds where aux-action's pauses lie in CoreSight trace that has no times on perf's clock. Each
 * resume enables the trace unit again, which shows as a sync point and Trace On. If a thread's
 * trace has as many such starts as it has samples that resumed it, they are paired in order.
 */
#pragma once

#include "flow/candidates.h"
#include "input/recording.h"

/* A zeroed one is empty. */
struct hwt_resumes {
	HWT_VEC(struct hwt_resume) list; /* by thread, and then in order */
};

enum hwt_status hwt_resumes_list(struct hwt_resumes *resumes, const struct hwt_recording *recording,
				 struct hwt_error *err);
void hwt_resumes_fini(struct hwt_resumes *resumes);

/* Narrows the stamps of one thread's intervals, which were traced on `cpu` between two stamps. */
void hwt_resumes_match(const struct hwt_resumes *resumes, int cpu, uint64_t from, uint64_t until,
		       struct hwt_interval_owner *owners, size_t count);
