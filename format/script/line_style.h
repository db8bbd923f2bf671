/* How the lines of `hwtrace decode` are spelled. */
#pragma once

#include "analysis/samples/sample.h"
#include "format/script/lines.h"
#include "symbols/source.h"

struct hwt_source_location {
	struct hwt_location location;
	struct hwt_source_line source;
};

struct hwt_backtrace {
	HWT_VEC(struct hwt_source_location) frames; /* innermost first; a caller's is its call */
	const char *why_partial;		    /* NULL if it reaches the thread's start */
};

/* A branch's line is its head, which depends only on who and when, and then its tail. */
struct hwt_line_style {
	void (*head)(const struct hwt_line_options *options, const struct hwt_origin *origin,
		     struct hwt_buffer *out);
	void (*tail)(const struct hwt_line_options *options, const struct hwt_branch *branch,
		     struct hwt_buffer *out);

	/* Other tails. */
	void (*instruction)(const struct hwt_line_options *options,
			    const struct hwt_source_location *ref, const char *text,
			    bool is_unfinished, struct hwt_buffer *out);
	void (*call)(const char *name, size_t depth, bool is_under_way, struct hwt_buffer *out);

	/* Whole lines. */
	void (*backtrace)(const struct hwt_line_options *options, const struct hwt_origin *origin,
			  const struct hwt_backtrace *backtrace, struct hwt_buffer *out);
	void (*gap)(const struct hwt_line_options *options, const struct hwt_origin *origin,
		    const struct hwt_gap *gap, const char *message, struct hwt_buffer *out);
	void (*break_off)(const struct hwt_line_options *options, const struct hwt_origin *origin,
			  const char *cause, const char *message, struct hwt_buffer *out);
	void (*trigger)(const struct hwt_line_options *options, const struct hwt_origin *origin,
			const char *function, struct hwt_buffer *out);
	void (*sample)(const struct hwt_line_options *options, const struct hwt_origin *origin,
		       const struct hwt_sample *sample, struct hwt_buffer *out);
};

extern const struct hwt_line_style hwt_perf_script_style, hwt_json_lines_style;
