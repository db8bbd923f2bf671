#include "cli/advice.h"
#include "cli/reading.h"
#include "cli/remedies.h"
#include "cli/terminal.h"
#include "format/palette.h"

#define SLOWEST_CALLS 10

struct report {
	struct cli_reading reading;
	bool is_json;
	uint64_t top;
	bool has_children, has_callers;
	const char *function;
};

#define AT(member) CLI_MEMBER(struct report, member)

static const char *const formats[] = { "text", "json", NULL };

// clang-format off
static const struct cli_option options[] = {
	{ 0, "children", NULL, "add inclusive counts, and times; also spelled --inclusive",
	  .alias = "inclusive", .sets = AT(has_children) },
	{ 0, "callers", NULL, "the same, with each function's callers and callees",
	  .sets = AT(has_callers) },
	{ 0, "function", "NAME", "only that one, with a histogram of its calls and the slowest",
	  .to = AT(function) },
	{ 0, "format", "FORMAT", "text or json (text)",
	  .choices = formats, .to = AT(is_json) },
	{ 0, "top", "N", "list only the N busiest functions, or slowest calls",
	  .most = UINT32_MAX, .to = AT(top) },
	{ 0 },
};
// clang-format on

static enum hwt_status ask(struct report *report, struct hwt_error *err)
{
	bool has_callers = report->has_callers || report->function;
	const struct hwt_report_request request = {
		.wants_call_graph = report->has_children || has_callers,
		.function = report->function,
		.most_slowest = report->top == UINT32_MAX ? SLOWEST_CALLS : report->top,
	};
	struct hwt_report contents = {
		.palette = hwt_palette(cli_has_colour()),
		.advice = { cli_put_remedy, cli_put_explained, "--time" },
		.top = report->function ? SIZE_MAX : report->top,
		.lists_callers = has_callers,
	};

	HWT_TRY(hwt_session_report(report->reading.session, &request, &contents, err));
	(report->is_json ? hwt_report_json : hwt_report_text)(&contents,
							      &report->reading.out.pending);
	return HWT_OK;
}

static enum hwt_status print(struct report *report, int argc, char **argv, struct hwt_error *err)
{
	struct cli_reading *reading = &report->reading;

	HWT_TRY(cli_reading_parse(reading, argc, argv, err));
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

// clang-format off
const struct cli_command cli_report = {
	.name = "report",
	.summary = "exact instruction and call counts for each function, thread and stream",
	.usage = "[OPTIONS]",
	.description =
		"Counts instructions and calls exactly, and says what was lost and why.\n",
	.examples =
		"  hwtrace report --top 20\n"
		"  hwtrace report --function handle_request\n"
		"  hwtrace report --format json -i hwtrace.tar.zst\n",
	.options = options,
	.shared_options = cli_reading_options,
	.run = run,
};
// clang-format on
