/*
 * The check behind `hwtrace doctor`: traces a small function on each CPU, decodes the trace, and
 * compares the calls with those that were made.
 */
#pragma once

#include "record/kernel/host.h"
#include "record/recorder.h"

/* Zero it. */
struct hwt_probe {
	struct hwt_recorder recorder; /* its result says what was lost */
	struct hwt_idset cpus;	      /* those on which the function ran, and was to be traced */
	bool has_compared;	      /* false if the event's terms leave out some of the flow */
	int gate;
};

/*
 * Uses the trace event, CPUs and buffer sizes of `asked`, but always traces just a child process,
 * whole, in user space. Fails unless the decoded calls are those that it made.
 */
enum hwt_status hwt_probe_run(struct hwt_probe *probe, const struct hwt_record_options *asked,
			      const struct hwt_host *host, struct hwt_error *err);
void hwt_probe_fini(struct hwt_probe *probe);
