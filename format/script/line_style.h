/* How the lines of `hwtrace decode` are spelled. */
#pragma once

#include "analysis/samples/sample.h"
#include "base/json.h"
#include "flow/stacks/call.h"
#include "format/perf_names.h"
#include "format/script/backtrace.h"
#include "format/script/line_options.h"
#include "symbols/scope.h"

/* A branch's line is its head, which depends only on its origin, and then its tail. */
struct hwt_line_style {
	void (*head)(const struct hwt_line_options *options, const struct hwt_origin *origin,
		     struct hwt_buffer *out);
	void (*tail)(const struct hwt_line_options *options, const struct hwt_branch *branch,
		     struct hwt_buffer *out);

	/* Other tails. */
	void (*instruction)(const struct hwt_line_options *options,
			    const struct hwt_source_location *location, const char *text,
			    bool is_unfinished, struct hwt_buffer *out);
	void (*call)(const struct hwt_call *call, size_t depth, struct hwt_buffer *out);

	/* Whole lines. */
	void (*backtrace)(const struct hwt_line_options *options, const struct hwt_origin *origin,
			  const struct hwt_backtrace *backtrace, struct hwt_buffer *out);
	void (*gap)(const struct hwt_line_options *options, const struct hwt_origin *origin,
		    const struct hwt_gap *gap, const char *message, struct hwt_buffer *out);
	void (*pause)(const struct hwt_line_options *options, const struct hwt_origin *origin,
		      const char *cause, const char *message, struct hwt_buffer *out);
	void (*trigger)(const struct hwt_line_options *options, const struct hwt_origin *origin,
			const char *function, struct hwt_buffer *out);
	void (*sample)(const struct hwt_line_options *options, const struct hwt_origin *origin,
		       const struct hwt_sample *sample, struct hwt_buffer *out);
};

/* As much of the time as a head shows. */
static inline uint64_t hwt_head_time(const struct hwt_line_options *options, uint64_t time)
{
	if (options->json)
		return time;
	if (!(options->fields & HWT_FIELD_TIME))
		return 0;
	return options->nanoseconds ? time : time / 1000;
}

/* The innermost inlined function there, if there is one and `fields` want it. Otherwise NULL. */
static inline const struct hwt_scope *hwt_inlined_at(unsigned fields,
						     const struct hwt_location *location)
{
	const struct hwt_scope *scope =
		fields & HWT_FIELD_INLINED ? hwt_scope_at(location->image, location->offset).scope
					   : NULL;

	return scope && scope->caller ? scope : NULL;
}

/* The same for a frame of a sample's stack. All but the first are addresses after a call. */
static inline const struct hwt_scope *
hwt_inlined_in_frame(unsigned fields, const struct hwt_sample *sample, size_t frame)
{
	struct hwt_location location = sample->frames.items[frame];

	location.offset -= frame > 0;
	return hwt_inlined_at(fields, &location);
}

/* The name of a sample's event, or NULL. */
static inline const char *hwt_sample_name(const struct hwt_sample *sample)
{
	return sample->hw_event ? hwt_hw_event_name(sample->hw_event->kind) : sample->name;
}

/* The text of perf's field "synth", which is empty for most samples. */
struct hwt_sample_details {
	char text[96];
};

static inline struct hwt_sample_details hwt_sample_details(const struct hwt_sample *sample)
{
	struct hwt_sample_details details = { "" };

	if (sample->hw_event)
		hwt_describe_hw_event(sample->hw_event, details.text, sizeof(details.text));
	return details;
}

extern const struct hwt_line_style hwt_perf_script_style, hwt_json_lines_style;

/* Two parts of the JSON style, which add members to an open object. */
void hwt_json_frame(struct hwt_json *json, unsigned fields,
		    const struct hwt_source_location *frame);
void hwt_json_backtrace(struct hwt_json *json, unsigned fields,
			const struct hwt_backtrace *backtrace);
