#include "cli/reading.h"

static enum hwt_status print(struct cli_reading *reading, int argc, char **argv,
			     struct hwt_error *err)
{
	static const struct option options[] = { CLI_READING_OPTIONS, { 0 } };
	static const struct cli_syntax syntax = { CLI_READING_LETTERS, options, cli_reading_take };

	HWT_TRY(cli_reading_parse(reading, &syntax, argc, argv, reading, err));
	HWT_TRY(cli_reading_start(reading, err));
	return hwt_session_info(reading->session, &reading->out, err);
}

static int run(int argc, char **argv)
{
	struct cli_reading reading;
	struct hwt_error err;

	cli_reading_init(&reading, &cli_info);
	return cli_reading_finish(&reading, print(&reading, argc, argv, &err), &err);
}

const struct cli_command cli_info = {
	.name = "info",
	.summary = "describe a recording: events, trace metadata, buffers, code",
	.help = "usage: hwtrace info [OPTIONS]\n\n"
		"Describes the whole recording without decoding it: its events, each CPU's trace "
		"metadata,\n"
		"its buffers and id index, and which of its code is found or missing.\n",
	.reads_trace = true,
	.examples = "  hwtrace info\n"
		    "  hwtrace info -i board.data --symfs rootfs\n",
	.run = run,
};
