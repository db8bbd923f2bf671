/*
 * Infers a crash from the trace alone, where the recorder did not say which thread, or said
 * nothing.
 */
#pragma once

#include "analysis/crash/blame.h"

#define HWT_MOST_SUSPECTS 8

/* Threads whose trace ends as it would at a fault. */
struct hwt_suspects {
	int tids[HWT_MOST_SUSPECTS];
	struct hwt_location ips[HWT_MOST_SUSPECTS];
	size_t count; /* may be more than are listed */
};

/* A zeroed one says that the trace shows no crash. */
struct hwt_verdict {
	enum hwt_evidence evidence;

	/* Otherwise nothing tells the suspects apart, and `culprit` is any of them. */
	bool has_culprit;
	struct hwt_thread_end culprit;
	struct hwt_suspects suspects; /* the others */
};

/* For a process that is known to have died of that signal. */
enum hwt_status hwt_infer_thread(struct hwt_flow *flow, int pid, int signal,
				 struct hwt_verdict *verdict, struct hwt_error *err);

/*
 * Finds the last process that died without calling exit, at a place that can be to blame. It takes
 * the candidates from `summary`, or if that is empty, from the last `most_events` of the trace.
 */
enum hwt_status hwt_infer_process(struct hwt_flow *flow, const struct hwt_summary *summary,
				  uint64_t most_events, struct hwt_verdict *verdict,
				  struct hwt_error *err);
