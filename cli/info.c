#include "cli/reading.h"

static enum hwt_status print(struct cli_reading *reading, int argc, char **argv,
			     struct hwt_error *err)
{
	HWT_TRY(cli_reading_parse(reading, argc, argv, err));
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

// clang-format off
const struct cli_command cli_info = {
	.name = "info",
	.summary = "describe a recording: events, trace metadata, buffers, code",
	.usage = "[OPTIONS]",
	.description =
		"Describes the whole recording without decoding it: its events, each CPU's trace metadata,\n"
		"its buffers and id index, and which of its code is found or missing.\n",
	.examples =
		"  hwtrace info\n"
		"  hwtrace info -i board.data --symfs rootfs\n",
	.shared_options = cli_reading_options,
	.run = run,
};
// clang-format on
