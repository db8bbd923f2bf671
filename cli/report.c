#include <getopt.h>

#include "cli/advice.h"
#include "cli/next_commands.h"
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
	struct cli_next_commands next;
};

#define AT(member) CLI_MEMBER(struct report, member)

static const char *const formats[] = { "text", "json", NULL };

// clang-format off
static const struct cli_option options[] = {
	{ 0, "children", NULL, "add inclusive counts, and times; also spelled --inclusive",
	  .alias = "inclusive", .sets = AT(has_children), .tag = CLI_LEAVES_RESULT },
	{ 0, "callers", NULL, "the same, with each function's callers and callees",
	  .abbreviations = { "ca", "cal" }, .sets = AT(has_callers), .tag = CLI_LEAVES_RESULT },
	{ 0, "function", "NAME", "only that one, with a histogram of its calls and the slowest",
	  .to = AT(function), .tag = CLI_CHOOSES_CALLS },
	CLI_SORT_OPTION,
	CLI_INLINE_OPTION(struct report),
	{ 0, "format", "FORMAT", "text or json (text)",
	  .choices = formats, .to = AT(is_json), .tag = CLI_LEAVES_RESULT },
	{ 0, "top", "N", "list only the N busiest functions, or slowest calls",
	  .most = UINT32_MAX, .to = AT(top), .tag = CLI_LEAVES_RESULT },
	{ 0 },
};
// clang-format on

static void note_option(void *target, const struct cli_option *option)
{
	cli_next_commands_note(&((struct report *)target)->next, option, optarg);
}

static enum hwt_status ask(struct report *report, struct hwt_error *err)
{
	bool has_callers = report->has_callers || report->function;
	const struct hwt_report_request request = {
		.wants_call_graph = report->has_children || has_callers,
		.function = report->function,
		.most_slowest = report->top == UINT32_MAX ? SLOWEST_CALLS : report->top,
		.sort = report->reading.sort,
	};
	struct hwt_report contents = {
		.palette = hwt_palette(cli_has_colour()),
		.advice = { cli_put_remedy, cli_put_explained, "--call", "--time" },
		.top = report->function ? SIZE_MAX : report->top,
		.lists_callers = has_callers,
	};

	HWT_TRY(hwt_session_report(report->reading.session, &request, &contents, err));
	(report->is_json ? hwt_report_json : hwt_report_text)(&contents,
							      &report->reading.out.pending);
	if (contents.latency && !report->is_json)
		cli_put_next_commands(&report->next, contents.latency,
				      &report->reading.out.pending);
	return HWT_OK;
}

static enum hwt_status print(struct report *report, int argc, char **argv, struct hwt_error *err)
{
	struct cli_reading *reading = &report->reading;

	HWT_TRY(cli_reading_parse(reading, argc, argv, err));
	if (reading->sort && !report->function)
		return hwt_fail(err, HWT_ERR_USAGE, "--sort goes with --function");
	HWT_TRY(cli_reading_start(reading, err));
	return ask(report, err);
}

static int run(int argc, char **argv)
{
	struct report report = { .top = UINT32_MAX };
	struct hwt_error err;

	cli_reading_init(&report.reading, &cli_report);

	enum hwt_status status = print(&report, argc, argv, &err);
	cli_next_commands_fini(&report.next);
	return cli_reading_finish(&report.reading, status, &err);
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
	.on_option = note_option,
	.run = run,
};
// clang-format on
