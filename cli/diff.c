#include "cli/reading.h"
#include "cli/terminal.h"

#define CHANGES_IN_TEXT 20

struct diff {
	struct cli_reading reading;
	bool is_json, has_top;
	uint64_t top;
	const char *function;
};

#define AT(member) CLI_MEMBER(struct diff, member)

static const char *const formats[] = { "text", "json", NULL };

// clang-format off
static const struct cli_option options[] = {
	{ 0, "function", "NAME", "compare its median call (before) with its slowest (after)",
	  .to = AT(function) },
	CLI_SORT_OPTION,
	CLI_INLINE_OPTION(struct diff),
	{ 0, "format", "FORMAT", "text or json (text)",
	  .choices = formats, .to = AT(is_json) },
	{ 0, "top", "N", "list only the N largest changes (20 in text, all in JSON)",
	  .most = UINT32_MAX, .sets = AT(has_top), .to = AT(top) },
	{ 0 },
};
// clang-format on

static enum hwt_status ask(struct diff *diff, struct hwt_error *err)
{
	struct cli_reading *reading = &diff->reading;
	const struct hwt_diff_request request = { diff->function, reading->sort };
	const struct hwt_diff *answer;

	HWT_TRY(hwt_session_diff(reading->session, &request, &answer, err));
	if (diff->is_json)
		hwt_diff_json(answer, diff->has_top ? diff->top : SIZE_MAX, &reading->out.pending);
	else
		hwt_diff_text(answer, diff->has_top ? diff->top : CHANGES_IN_TEXT,
			      hwt_palette(cli_has_colour()), &reading->out.pending);
	return HWT_OK;
}

static enum hwt_status print(struct diff *diff, int argc, char **argv, struct hwt_error *err)
{
	HWT_TRY(cli_reading_parse(&diff->reading, argc, argv, err));
	HWT_TRY(cli_reading_start(&diff->reading, err));
	return ask(diff, err);
}

static int run(int argc, char **argv)
{
	struct diff diff = { .is_json = false };
	struct hwt_error err;

	cli_reading_init(&diff.reading, &cli_diff);
	return cli_reading_finish(&diff.reading, print(&diff, argc, argv, &err), &err);
}

// clang-format off
const struct cli_command cli_diff = {
	.name = "diff",
	.summary = "what differs between two runs, two builds or two calls",
	.usage = "{-i BEFORE -i AFTER | --call ID --call ID | --function NAME} [OPTIONS]",
	.description =
		"Lists the functions whose instructions changed most. For two calls, it also gives the source\n"
		"lines at which they part, and how much of the difference comes from each. With two inputs\n"
		"and two calls, each call is in its own input.\n",
	.examples =
		"  hwtrace diff --function handle_request\n"
		"  hwtrace diff -i old.data -i new.data\n"
		"  hwtrace diff --call 15855:605069:9f3a --call 15855:871204:9f3a --format json\n",
	.options = options,
	.shared_options = cli_reading_options,
	.run = run,
};
// clang-format on
