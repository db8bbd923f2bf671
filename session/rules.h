/*
 * The one place that says which options apply to which question and to which kind of input. An
 * option that cannot have the effect that it promises is refused by name.
 *
 * Some options are accepted everywhere, because ignoring them leaves the answer as it was asked
 * for: those that affect only speed, and those that say where to look for a file if it is needed.
 */
#pragma once

#include "format/exports.h"
#include "format/script/lines.h"
#include "session/options.h"

/* The options that do not apply everywhere. */
enum hwt_option {
	HWT_OPTION_CPU = 1 << 0,
	HWT_OPTION_PID = 1 << 1,
	HWT_OPTION_TID = 1 << 2,
	HWT_OPTION_TIME = 1 << 3,
	HWT_OPTION_BUFFER = 1 << 4,
	HWT_OPTION_RAW = 1 << 5,
	HWT_OPTION_FORMATTED = 1 << 6,
	HWT_OPTION_REGISTER = 1 << 7,
	HWT_OPTION_CPU_MODEL = 1 << 8,
	HWT_OPTION_IMAGE = 1 << 9,
	HWT_OPTION_KALLSYMS = 1 << 10,
	HWT_OPTION_BINARY = 1 << 11,
	HWT_OPTION_PER_THREAD = 1 << 12,
	HWT_OPTION_CALL = 1 << 20,
	HWT_OPTION_GUEST_VMLINUX = 1 << 13,
	HWT_OPTION_GUEST_KALLSYMS = 1 << 14,
	HWT_OPTION_SHARD = 1 << 15,

	HWT_OPTIONS_OF_SELECTION = HWT_OPTION_CPU | HWT_OPTION_PID | HWT_OPTION_TID |
				   HWT_OPTION_TIME | HWT_OPTION_CALL,
};

/* The set of those that differ from their defaults. */
unsigned hwt_options_given(const struct hwt_session_options *options);

/* The name of the first in a set, which must not be empty. */
const char *hwt_option_name(unsigned set);

/* What the caller wants of a session. These are bits, so that a rule can name several. */
enum hwt_question_kind {
	HWT_ASK_INFO = 1 << 0,
	HWT_ASK_DUMP = 1 << 1,
	HWT_ASK_FLOW = 1 << 2, /* as lines or as events */
	HWT_ASK_REPORT = 1 << 3,
	HWT_ASK_EXPORT = 1 << 4,
	HWT_ASK_INJECT = 1 << 5,
	HWT_ASK_ARCHIVE = 1 << 6,
};

struct hwt_question {
	enum hwt_question_kind kind;
	bool needs_only_counts; /* so counts files and several inputs can answer it */
	uint64_t segment_size;	/* the default for this question */
};

struct hwt_paths {
	const char **items;
	size_t count, capacity;
};

enum hwt_status hwt_check_options(const struct hwt_session_options *options,
				  const struct hwt_question *question,
				  const struct hwt_paths *paths, struct hwt_error *err);

/* The rules that depend on what is in a recording. `is_alone` is false in a merge of several. */
enum hwt_status hwt_check_options_for_recording(const struct hwt_session_options *options,
						struct hwt_recording *recording, bool is_alone,
						struct hwt_error *err);

/* The options that belong to one question. */
enum hwt_status hwt_check_line_options(const struct hwt_line_options *lines, bool has_itrace,
				       bool has_fields, struct hwt_error *err);
enum hwt_status hwt_check_export_options(const struct hwt_export *format,
					 const struct hwt_export_options *options,
					 const struct hwt_session_options *common,
					 struct hwt_error *err);

/* Whether the lines are instructions or calls or the trace's end, and not perf's samples. */
static inline bool hwt_lines_have_own_form(const struct hwt_line_options *lines)
{
	return lines->instructions || lines->calls || lines->last;
}
