/* One run of a test case: a private folder, in which the real program records a workload. */
#pragma once

#include <limits.h>

#include "record/kernel/host.h"
#include "selftest/selftest.h"

/* One thread of the workload, and the number of rounds that it said it would run. */
struct hwt_workload_thread {
	int tid;
	uint64_t rounds;
};

struct hwt_trial {
	const struct hwt_test_case *test;
	struct hwt_host host;
	bool is_emulated;
	const char *folder, *data, *workload;
	HWT_VEC(struct hwt_workload_thread) threads; /* of the last recording */
	/* The last recording did: see record/kernel/races.h. */
	bool has_met_sink_race;
	struct hwt_arena strings;
};

/* Makes `folder`, and names `data` in it. hwt_trial_fini() removes both. */
enum hwt_status hwt_trial_make_folder(struct hwt_trial *trial, struct hwt_error *err);
void hwt_trial_fini(struct hwt_trial *trial);

/* Makes `data`, with the case's event and workload. The strings add words, and may be empty. */
enum hwt_status hwt_trial_record(struct hwt_trial *trial, const char *options,
				 const char *arguments, struct hwt_error *err);

/* The same with another event. */
enum hwt_status hwt_trial_record_event(struct hwt_trial *trial, const char *event,
				       const char *options, const char *arguments,
				       struct hwt_error *err);
