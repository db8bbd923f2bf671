/* Decodes a trial's recording, and compares it with what the workload is known to do. */
#pragma once

#include "selftest/trial.h"
#include "session/session.h"

/* A session on one of our own recordings. A zeroed one is closed, and an open one must not move. */
struct hwt_decoding {
	struct hwt_session_options options;
	struct hwt_session *session;
};

/* Whatever stops these two is HWT_ERR_CORRUPT: a failure, and never a reason to skip. */
enum hwt_status hwt_decoding_open(struct hwt_decoding *decoding, const char *path,
				  struct hwt_error *err);
enum hwt_status hwt_decoding_start_walk(struct hwt_decoding *decoding, struct hwt_error *err);
void hwt_decoding_fini(struct hwt_decoding *decoding);

/* Adds the first gap, if there is one, to the failure in `err`. It often explains a wrong count. */
enum hwt_status hwt_append_first_gap(const struct hwt_decoding *decoding, struct hwt_error *err);

/* A count that is `per_four` for every four rounds, and `extra` besides. */
struct hwt_formula {
	int64_t per_four, extra;
};

static inline uint64_t hwt_formula_value(struct hwt_formula formula, uint64_t rounds)
{
	return (uint64_t)(formula.per_four * (int64_t)(rounds / 4) + formula.extra);
}

/* What one thread does in one function. */
struct hwt_known_flow {
	const char *function;
	struct hwt_formula conditionals, returns; /* taken */
	struct hwt_formula instructions;	  /* zero if only the compiler knows */
};

/* Each thread must have just that flow, and no other thread any of it. */
enum hwt_status hwt_check_flow(const struct hwt_trial *trial, const struct hwt_known_flow *known,
			       struct hwt_error *err);

/* Counts the lines of `decode --format jsonl` that have all of `parts`, in that order. */
enum hwt_status hwt_count_lines(const struct hwt_trial *trial, const char *const *parts,
				uint64_t *count, struct hwt_error *err);
