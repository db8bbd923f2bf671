#include "cli/parse.h"
#include "cli/reading.h"
#include "cli/terminal.h"

struct annotate {
	struct cli_reading reading;
	bool is_json;
	const char *source_folder;
};

#define AT(member) CLI_MEMBER(struct annotate, member)

static const char *const formats[] = { "text", "json", NULL };

// clang-format off
static const struct cli_option options[] = {
	{ 0, "format", "FORMAT", "text or json (text)",
	  .choices = formats, .to = AT(is_json) },
	{ 0, "prefix", "DIR", "look for source files there first, by the ends of their paths",
	  .path = CLI_EXISTING_FOLDER, .to = AT(source_folder) },
	{ 0 },
};
// clang-format on

static enum hwt_status print(struct annotate *annotate, int argc, char **argv,
			     struct hwt_error *err)
{
	struct cli_reading *reading = &annotate->reading;
	struct hwt_annotate_request request = { .palette = hwt_palette(cli_has_colour()) };

	/* Options may come on both sides of the function. */
	HWT_TRY(cli_parse(reading->command, argc, argv, reading, err));
	if (optind == argc)
		return hwt_fail(err, HWT_ERR_USAGE,
				"name the function to annotate; `hwtrace report` lists them");
	request.function = argv[optind++];
	HWT_TRY(cli_reading_parse(reading, argc, argv, err));
	HWT_TRY(cli_reading_start(reading, err));
	request.is_json = annotate->is_json;
	request.source_folder = annotate->source_folder;
	return hwt_session_annotate(reading->session, &request, &reading->out, err);
}

static int run(int argc, char **argv)
{
	struct annotate annotate = { 0 };
	struct hwt_error err;

	cli_reading_init(&annotate.reading, &cli_annotate);
	return cli_reading_finish(&annotate.reading, print(&annotate, argc, argv, &err), &err);
}

// clang-format off
const struct cli_command cli_annotate = {
	.name = "annotate",
	.summary = "a function's source beside its disassembly, with exact counts",
	.usage = "[OPTIONS] FUNCTION",
	.description =
		"Shows how often each line and instruction of a function ran, and how often each\n"
		"conditional branch was taken. FUNCTION is a name, a signature or a symbol. Its\n"
		"inlined copies and cold parts are included.\n",
	.examples =
		"  hwtrace annotate parse_header\n"
		"  hwtrace annotate 'net::load(int)' --format json\n",
	.options = options,
	.shared_options = cli_reading_options,
	.run = run,
};
// clang-format on
