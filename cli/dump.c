#include "cli/reading.h"

struct dump {
	struct cli_reading reading;
	bool counts_only;
};

#define AT(member) CLI_MEMBER(struct dump, member)

// clang-format off
static const struct cli_option options[] = {
	{ 0, "count", NULL, "only count the packets of each kind",
	  .sets = AT(counts_only) },
	{ 0 },
};
// clang-format on

static enum hwt_status print(struct dump *dump, int argc, char **argv, struct hwt_error *err)
{
	struct cli_reading *reading = &dump->reading;

	HWT_TRY(cli_reading_parse(reading, argc, argv, err));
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

// clang-format off
const struct cli_command cli_dump = {
	.name = "dump",
	.summary = "list the raw records and trace packets",
	.usage = "[OPTIONS]",
	.description =
		"Lists the file's records, and then the packets of each buffer. It needs no code.\n",
	.examples =
		"  hwtrace dump --cpu 1\n"
		"  hwtrace dump --count -i trace.pt --raw intel_pt\n",
	.options = options,
	.shared_options = cli_reading_options,
	.run = run,
};
// clang-format on
