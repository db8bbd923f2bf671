#include "cli/reading.h"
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

static enum hwt_status ask(struct report *report, struct hwt_error *err)
{
	const struct hwt_report_request request = {
		.wants_call_graph = report->has_children,
		.function = report->function,
		.most_slowest = report->top == UINT32_MAX ? SLOWEST_CALLS : report->top,
	};
	struct hwt_report contents = {
		.palette = hwt_palette(cli_has_colour()),
		.top = report->function ? SIZE_MAX : report->top,
		.lists_kin = report->has_callers,
	};

	HWT_TRY(hwt_session_report(report->reading.session, &request, &contents, err));
	(report->is_json ? hwt_report_json : hwt_report_text)(&contents,
							      &report->reading.out.pending);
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
	HWT_TRY(cli_reading_start(reading, err));
	return ask(report, err);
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
