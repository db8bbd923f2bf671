#include "format/report.h"

#include "cli/merging.h"
#include "cli/terminal.h"

enum {
	FORMAT = CLI_FIRST_OWN_OPTION,
	TOP,
	CHILDREN,
	CALLERS,
	FUNCTION
};

#define SLOWEST_CALLS 10

struct report {
	struct cli_reading reading;
	unsigned is_json;
	uint64_t top;
	bool has_children, has_callers;
	const char *function;
};

static enum hwt_status take(void *context, int option, const char *argument, struct hwt_error *err)
{
	static const char *const formats[] = { "text", "json", NULL };
	struct report *report = context;

	switch (option) {
	case FORMAT:
		return cli_parse_choice("--format", argument, formats, &report->is_json, err);
	case TOP:
		return cli_parse_number("--top", argument, 0, UINT32_MAX, &report->top, err);
	case CHILDREN:
	case CALLERS:
	case FUNCTION:
		report->has_children = true;
		report->has_callers |= option != CHILDREN;
		report->function = option == FUNCTION ? argument : report->function;
		return HWT_OK;
	default:
		return cli_reading_take(&report->reading, option, argument, err);
	}
}

static void put(struct report *report, struct hwt_report contents)
{
	contents.palette = hwt_palette(cli_has_colour());
	contents.top = report->function ? SIZE_MAX : report->top;
	contents.lists_kin = report->has_callers;
	(report->is_json ? hwt_report_json : hwt_report_text)(&contents,
							      &report->reading.out.pending);
}

static enum hwt_status report_on_counts(struct report *report, struct hwt_error *err)
{
	struct hwt_counts counts HWT_CLEANUP(hwt_counts_fini) = { 0 };
	struct hwt_profile profile HWT_CLEANUP(hwt_profile_fini) = { 0 };
	struct hwt_recording *recording = &report->reading.recording;
	struct hwt_flow sum = { .recording = recording };

	HWT_TRY(cli_merge_inputs(&report->reading, &counts, err));
	hwt_vec_each(binary, &counts.binaries) {
		if ((*binary)->mode >= HWT_MODE_A32)
			return hwt_fail(err, HWT_ERR_UNSUPPORTED,
					"counts do not say which parts of %s are Thumb code; "
					"report on its recordings",
					(*binary)->path);
		hwt_binary_open(*binary, &recording->history.images);
	}
	HWT_TRY(hwt_profile_from_counts(&profile, &counts, &sum.summary.totals, err));
	if (!sum.summary.totals.instructions)
		return hwt_fail(err, HWT_ERR_CORRUPT, "no file with the code that ran was found");
	recording->metadata.protocol = counts.protocol;
	recording->emulator = counts.is_emulated ? "QEMU" : NULL;
	sum.summary.gaps = counts.gaps;
	put(report, (struct hwt_report){ .profile = &profile, .flow = &sum });
	return HWT_OK;
}

static enum hwt_status report_on_trace(struct report *report, struct hwt_error *err)
{
	struct hwt_profile profile HWT_CLEANUP(hwt_profile_fini) = { 0 };
	struct hwt_call_graph call_graph HWT_CLEANUP(hwt_call_graph_fini) = { 0 };
	struct hwt_latency latency HWT_CLEANUP(hwt_latency_fini) = {
		.name = report->function,
		.most_slowest = report->top == UINT32_MAX ? SLOWEST_CALLS : report->top
	};
	struct hwt_flow *flow = &report->reading.flow;

	HWT_TRY(cli_reading_open_flow(&report->reading, err));
	if (report->function)
		HWT_TRY(hwt_latency_measure(&latency, flow, err));
	HWT_TRY(hwt_profile_collect(&profile, flow, err));
	if (report->has_children) {
		HWT_TRY(hwt_call_graph_find(&call_graph, flow, err));
		hwt_profile_add_kin(&profile, &call_graph);
	}
	if (report->function)
		hwt_profile_keep_only(&profile, report->function);
	put(report, (struct hwt_report){ .profile = &profile,
					 .flow = flow,
					 .call_graph = report->has_children ? &call_graph : NULL,
					 .latency = report->function ? &latency : NULL });
	return HWT_OK;
}

static enum hwt_status print(struct report *report, int argc, char **argv, struct hwt_error *err)
{
	static const struct option options[] = {
		CLI_READING_OPTIONS,
		{ "format", required_argument, NULL, FORMAT },
		{ "top", required_argument, NULL, TOP },
		{ "children", no_argument, NULL, CHILDREN },
		{ "inclusive", no_argument, NULL, CHILDREN },
		{ "callers", no_argument, NULL, CALLERS },
		{ "function", required_argument, NULL, FUNCTION },
		{ 0 },
	};
	static const struct cli_syntax syntax = { CLI_READING_LETTERS, options, take };
	struct cli_reading *reading = &report->reading;

	HWT_TRY(cli_reading_parse(reading, &syntax, argc, argv, report, err));
	if (report->has_children)
		cli_reading_prefer_segments(reading, HWT_SEGMENT_SIZE_FOR_CALLS);
	return (!report->has_children && cli_has_counts_input(reading)
			? report_on_counts
			: report_on_trace)(report, err);
}

static int run(int argc, char **argv)
{
	struct report report = { .top = UINT32_MAX };
	struct hwt_error err;

	cli_reading_init(&report.reading, &cli_report);
	return cli_reading_finish(&report.reading, print(&report, argc, argv, &err), &err);
}

const struct cli_command cli_report = {
	.name = "report",
	.summary = "exact instruction and call counts for each function, thread and stream",
	// clang-format off
	.help = "usage: hwtrace report [OPTIONS]\n\n"
	"Counts instructions and calls exactly, and says what was lost and why.\n\n"
	"      --children         add inclusive counts, and times; also spelled --inclusive\n"
	"      --callers          the same, with each function's callers and callees\n"
	"      --function NAME    only that one, with a histogram of its calls and the slowest\n"
	"      --format FORMAT    text or json (text)\n"
	"      --top N            list only the N busiest functions, or slowest calls\n",
	// clang-format on
	.reads_trace = true,
	.examples = "  hwtrace report --top 20\n"
		    "  hwtrace report --function handle_request\n"
		    "  hwtrace report --format json -i hwtrace.tar.zst\n",
	.run = run,
};
