#include "cli/reading.h"

enum {
	COUNT = CLI_FIRST_OWN_OPTION
};

struct dump {
	struct cli_reading reading;
	bool counts_only;
};

static enum hwt_status take(void *context, int option, const char *argument, struct hwt_error *err)
{
	struct dump *dump = context;

	if (option != COUNT)
		return cli_reading_take(&dump->reading, option, argument, err);
	dump->counts_only = true;
	return HWT_OK;
}

static enum hwt_status print(struct dump *dump, int argc, char **argv, struct hwt_error *err)
{
	static const struct option options[] = { CLI_READING_OPTIONS,
						 { "count", no_argument, NULL, COUNT },
						 { 0 } };
	static const struct cli_syntax syntax = { CLI_READING_LETTERS, options, take };
	struct cli_reading *reading = &dump->reading;

	HWT_TRY(cli_reading_parse(reading, &syntax, argc, argv, dump, err));
	HWT_TRY(cli_reading_start(reading, err));
	return hwt_session_dump(reading->session, dump->counts_only, &reading->out, err);
}

static int run(int argc, char **argv)
{
	struct dump dump = { .counts_only = false };
	struct hwt_error err;

	cli_reading_init(&dump.reading, &cli_dump);
	return cli_reading_finish(&dump.reading, print(&dump, argc, argv, &err), &err);
}

const struct cli_command cli_dump = {
	.name = "dump",
	.summary = "list the raw records and trace packets",
	.help = "usage: hwtrace dump [OPTIONS]\n\n"
		"Lists the file's records, and then the packets of each buffer. It needs no "
		"code.\n\n"
		"      --count            only count the packets of each kind\n",
	.reads_trace = true,
	.examples = "  hwtrace dump --cpu 1\n"
		    "  hwtrace dump --count -i trace.pt --raw intel_pt\n",
	.run = run,
};
