/* How the lines of `hwtrace decode` are spelled. */
#pragma once

#include "output/lines.h"
#include "output/samples.h"

/* A branch's line is its head, which depends only on who and when, and then its tail. */
struct hwt_line_style {
	void (*head)(const struct hwt_line_options *options, const struct hwt_origin *origin,
		     struct hwt_buffer *out);
	void (*tail)(const struct hwt_line_options *options, const struct hwt_branch *branch,
		     struct hwt_buffer *out);

	/* Whole lines. */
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
