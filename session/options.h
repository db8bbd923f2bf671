/* What a session reads, which part of it, and how. These options are common to all questions. */
#pragma once

#include "base/call_id.h"
#include "flow/flow.h"

#define HWT_DEFAULT_INPUT "perf.data"

/* A recording or counts file, or a text file that lists those, one on each line. */
struct hwt_input_name {
	const char *path;
	bool is_list;
};

/* A zeroed one has the defaults. Strings are borrowed. */
struct hwt_session_options {
	HWT_VEC(struct hwt_input_name) names;
	struct hwt_input input; /* how to read each of them; the session ignores its `path` */
	struct hwt_selection selection;
	HWT_VEC(struct hwt_call_id) calls; /* one narrows the selection; a diff may compare two */
	struct hwt_shard shard;		   /* only this part is counted */
	bool per_thread;		   /* thread after thread, and not merged by time */
	bool has_inline;		   /* functions and frames are those of the source */
	bool strict;			   /* a gap or a warning is a failure */

	/* These affect only speed and memory. */
	unsigned jobs; /* 0 for all cores */
	bool has_engine, has_segment_size;
	enum hwt_engine engine;
	uint64_t segment_size;
};

void hwt_session_options_fini(struct hwt_session_options *options);
