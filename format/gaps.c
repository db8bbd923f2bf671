#include "format/gaps.h"

#include <stdio.h>

#include "base/numbers.h"

static const struct {
	const char *key;
	unsigned perf_code;
	const char *what;
} causes[HWT_GAP_CAUSES] = {
	[HWT_GAP_NO_MAPPING] = { "no_mapping", 5, "no code is known to be mapped" },
	[HWT_GAP_MISSING_CODE] = { "missing_code", 5, "missing code" },
	[HWT_GAP_MISMATCHED_CODE] = { "mismatched_code", 5, "mismatched code" },
	[HWT_GAP_UNKNOWN_INSN] = { "unknown_instruction", 9, "an unknown instruction" },
	[HWT_GAP_DISAGREEMENT] = { "trace_and_code_disagree", 6,
				   "the trace does not fit the code" },
	[HWT_GAP_UNKNOWN_RETURN] = { "unknown_return", 6, "a return whose call was not decoded" },
	[HWT_GAP_NO_SYNC] = { "no_sync", 4, "trace with no sync point before it" },
	[HWT_GAP_BAD_PACKET] = { "bad_packet", 3,
				 "damaged trace, passed over up to the next sync point" },
	[HWT_GAP_OVERFLOW] = { "overflow", 7,
			       "overflow: the trace unit could not keep up and dropped packets" },
	[HWT_GAP_TRUNCATED] = { "truncated", 8,
				"truncated trace: the buffer filled before it was read" },
	[HWT_GAP_NO_DATA] = { "no_data", 8, "trace that the kernel announced is not in the file" },
	[HWT_GAP_NOT_STARTED] = { "not_started", 8, "the trace unit failed to start" },
	[HWT_GAP_SINK_HALTED] = { "sink_halted", 8,
				  "the kernel left the sink halted, as tasks started and stopped "
				  "at once" },
	[HWT_GAP_PARTIAL] = { "partial", 8,
			      "the trace before here has holes: it was off while KVM had the CPU" },
	[HWT_GAP_UNKNOWN_SOURCE] = { "unknown_trace_id", 9, "trace from no known CPU" },
	[HWT_GAP_UNKNOWN_PATH] = { "unknown_path", 9,
				   "a Q element, which counts instructions but hides their path" },
	[HWT_GAP_UNKNOWN_PACKET] = { "unknown_packet", 3, "an unknown packet" },
	[HWT_GAP_GUEST] = { "guest", 5, "a virtual machine ran code that was not given" },
	[HWT_GAP_LIBRARY_DEFECT] = { "library_defect", 9,
				     "the reference engine is known to be wrong here" },
};

const char *hwt_gap_cause_key(enum hwt_gap_cause cause)
{
	return causes[cause].key;
}

unsigned hwt_gap_perf_code(enum hwt_gap_cause cause)
{
	return causes[cause].perf_code;
}

struct hwt_gap_encoding hwt_gap_encoding(const struct hwt_gap *gap)
{
	struct hwt_gap_encoding hex = { "" };
	char *to = hex.text;

	for (size_t i = 0; i < gap->encoding_size; i++)
		to += snprintf(to, sizeof(" ff"), i ? " %02x" : "%02x", gap->encoding[i]);
	return hex;
}

void hwt_json_gap_encoding(struct hwt_json *json, const struct hwt_gap *gap)
{
	if (gap->encoding_size)
		hwt_json_string(json, "encoding", hwt_gap_encoding(gap).text);
}

static void describe_image(struct hwt_buffer *out, const struct hwt_image *image)
{
	hwt_buffer_printf(out, ": %s", image->path);
	if (image->build_id.size)
		hwt_buffer_printf(out, " (build ID %s)", hwt_build_id_hex(&image->build_id).text);
	else if (image->kind == HWT_IMAGE_FILE || image->kind == HWT_IMAGE_KERNEL)
		hwt_buffer_text(out, " (no build ID recorded)");
}

static void describe_wrong_file(struct hwt_buffer *out, const struct hwt_found_file *found)
{
	if (found->wrong_machine)
		hwt_buffer_printf(out, "; %s is for another architecture", found->path);
	else if (found->wrong_fingerprint)
		hwt_buffer_printf(out, "; %s has other code or symbols than the file that ran",
				  found->path);
	else if (found->build_id.size)
		hwt_buffer_printf(out, "; %s has build ID %s", found->path,
				  hwt_build_id_hex(&found->build_id).text);
	else
		hwt_buffer_printf(out, "; %s has no build ID", found->path);
}

void hwt_describe_gap(struct hwt_buffer *out, const struct hwt_gap *gap,
		      const struct hwt_stream *stream)
{
	hwt_buffer_text(out, causes[gap->cause].what);
	if (gap->encoding_size)
		hwt_buffer_printf(out, " (%s ...)", hwt_gap_encoding(gap).text);
	if (gap->cause == HWT_GAP_LIBRARY_DEFECT)
		hwt_buffer_printf(out, ": %s", gap->defect);
	if (gap->cause == HWT_GAP_NO_MAPPING || gap->cause == HWT_GAP_DISAGREEMENT ||
	    gap->cause == HWT_GAP_UNKNOWN_INSN || gap->cause == HWT_GAP_GUEST)
		hwt_buffer_printf(out, " at %#" PRIx64, gap->where.address);
	if (gap->cause == HWT_GAP_UNKNOWN_SOURCE && stream->cpu != HWT_NONE)
		hwt_buffer_printf(out, ": the recording does not describe CPU %d", stream->cpu);
	else if (gap->cause == HWT_GAP_UNKNOWN_SOURCE)
		hwt_buffer_printf(out, ": trace ID %#x", (unsigned)stream->trace_id);
	if (hwt_gap_is_about_code(gap) && gap->where.image)
		describe_image(out, gap->where.image);
	if (gap->cause == HWT_GAP_MISMATCHED_CODE && gap->where.image)
		describe_wrong_file(out, &gap->where.image->found);
}

void hwt_describe_extent(struct hwt_buffer *out, const struct hwt_problem *problem)
{
	if (problem->gaps)
		hwt_buffer_printf(out, "%s gap%s", hwt_group_digits(problem->gaps).text,
				  hwt_plural(problem->gaps));
	else
		hwt_buffer_text(out, "within other gaps");
	if (problem->first.bytes)
		hwt_buffer_printf(out, ", %s byte%s", hwt_group_digits(problem->first.bytes).text,
				  hwt_plural(problem->first.bytes));
}

struct hwt_pause_reason hwt_pause_reason(const struct hwt_sideband_event *event)
{
	if (event->kind == HWT_SIDEBAND_PAUSE)
		return (struct hwt_pause_reason){ "paused", "the recorder paused the trace" };
	if (event->aux_action)
		return (struct hwt_pause_reason){ "aux_pause", "an event paused the trace" };
	return (struct hwt_pause_reason){ "untraced_cpu", "ran on an untraced CPU" };
}
