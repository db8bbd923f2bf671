#include "output/report.h"

#include "cli/reading.h"

enum {
	FORMAT = CLI_FIRST_OWN_OPTION,
	TOP
};

struct report {
	struct cli_reading reading;
	unsigned is_json;
	uint64_t top;
};

static enum hwt_status take(void *context, int option, const char *argument, struct hwt_error *err)
{
	static const char *const formats[] = { "text", "json", NULL };
	struct report *report = context;

	if (option == FORMAT)
		return cli_parse_choice("--format", argument, formats, &report->is_json, err);
	if (option == TOP)
		return cli_parse_number("--top", argument, 0, UINT32_MAX, &report->top, err);
	return cli_reading_take(&report->reading, option, argument, err);
}

static enum hwt_status print(struct report *report, int argc, char **argv, struct hwt_error *err)
{
	static const struct option options[] = {
		CLI_READING_OPTIONS,
		{ "format", required_argument, NULL, FORMAT },
		{ "top", required_argument, NULL, TOP },
		{ 0 },
	};
	static const struct cli_syntax syntax = { CLI_READING_LETTERS, options, take };
	struct hwt_profile profile HWT_CLEANUP(hwt_profile_fini) = { 0 };
	struct cli_reading *reading = &report->reading;

	HWT_TRY(cli_reading_parse(reading, &syntax, argc, argv, report, err));
	HWT_TRY(cli_reading_open_flow(reading, err));
	HWT_TRY(hwt_profile_collect(&profile, &reading->flow, err));
	(report->is_json ? hwt_report_json : hwt_report_text)(&profile, &reading->flow, report->top,
							      &reading->out.pending);
	return HWT_OK;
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
	.help = "usage: hwtrace report [OPTIONS]\n\n"
		"Counts instructions and calls exactly, and says what was lost and why.\n\n"
		"      --format FORMAT    text or json (text)\n"
		"      --top N            list only the N busiest functions\n",
	.reads_trace = true,
	.run = run,
};
