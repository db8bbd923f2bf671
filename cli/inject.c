#include "cli/reading.h"
#include "format/words.h"

enum {
	ITRACE = CLI_FIRST_OWN_OPTION,
	STRIP
};

struct inject {
	struct cli_reading reading;
	struct hwt_inject_request request;
};

static enum hwt_status take(void *context, int option, const char *argument, struct hwt_error *err)
{
	struct inject *inject = context;

	switch (option) {
	case 'o':
		inject->request.path = argument;
		return HWT_OK;
	case STRIP:
		inject->request.strip = true;
		return HWT_OK;
	case ITRACE:
		inject->request.itrace = argument ? argument : "be";
		return HWT_OK;
	default:
		return cli_reading_take(&inject->reading, option, argument, err);
	}
}

static void give_account(const struct hwt_inject_result *done, const char *path,
			 struct hwt_buffer *words)
{
	if (done->samples || !done->added_to)
		hwt_buffer_printf(words, "wrote %s sample%s to %s",
				  hwt_group_digits(done->samples).text, hwt_plural(done->samples),
				  path);
	else
		hwt_buffer_printf(words, "wrote %s", path);
	if (done->added_to)
		hwt_buffer_printf(words, ", with stacks or last branches for %s recorded sample%s",
				  hwt_group_digits(done->added_to).text,
				  hwt_plural(done->added_to));
}

static enum hwt_status write_file(struct inject *inject, int argc, char **argv,
				  struct hwt_error *err)
{
	static const struct option options[] = {
		CLI_READING_OPTIONS,
		{ "output", required_argument, NULL, 'o' },
		{ "itrace", optional_argument, NULL, ITRACE },
		{ "strip", no_argument, NULL, STRIP },
		{ 0 },
	};
	static const struct cli_syntax syntax = { CLI_READING_LETTERS "o:", options, take };
	struct cli_reading *reading = &inject->reading;
	struct hwt_inject_result result;

	HWT_TRY(cli_reading_parse(reading, &syntax, argc, argv, inject, err));
	if (!inject->request.path || strcmp(inject->request.path, "-") == 0)
		return hwt_fail(err, HWT_ERR_USAGE, "inject needs a file to write, with -o FILE");
	HWT_TRY(cli_reading_start(reading, err));
	HWT_TRY(hwt_session_inject(reading->session, &inject->request, &result, err));
	give_account(&result, inject->request.path, &reading->closing_words);
	return HWT_OK;
}

static int run(int argc, char **argv)
{
	struct inject inject = { .request.path = NULL };
	struct hwt_error err;

	cli_reading_init(&inject.reading, &cli_inject);
	return cli_reading_finish(&inject.reading, write_file(&inject, argc, argv, &err), &err);
}

const struct cli_command cli_inject = {
	.name = "inject",
	.summary = "write samples made from the trace into a new perf.data",
	.help = "usage: hwtrace inject -o FILE [OPTIONS]\n\n"
		"Writes the recording again with synthesized samples, for tools that read only "
		"samples.\n\n"
		"  -o, --output FILE      the new perf.data\n"
		"      --strip            leave the trace out of it\n" CLI_ITRACE_HELP("be"),
	.reads_trace = true,
	.examples = "  hwtrace inject --itrace=i1000il --strip -o samples.data\n",
	.run = run,
};
