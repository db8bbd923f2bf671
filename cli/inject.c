#include "rewrite/inject.h"

#include "cli/reading.h"
#include "format/words.h"

enum {
	ITRACE = CLI_FIRST_OWN_OPTION,
	STRIP
};

struct inject {
	struct cli_reading reading;
	struct hwt_injection injection;
	bool has_itrace;
	const char *output;
};

static enum hwt_status take(void *context, int option, const char *argument, struct hwt_error *err)
{
	struct inject *inject = context;

	switch (option) {
	case 'o':
		inject->output = argument;
		return HWT_OK;
	case STRIP:
		inject->injection.strip = true;
		return HWT_OK;
	case ITRACE:
		inject->has_itrace = true;
		return hwt_itrace_parse(&inject->injection.itrace, argument ? argument : "be", err);
	default:
		return cli_reading_take(&inject->reading, option, argument, err);
	}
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

	reading->options.segment_size = HWT_SEGMENT_SIZE_FOR_TEXT;
	HWT_TRY(cli_reading_parse(reading, &syntax, argc, argv, inject, err));
	if (!inject->output || strcmp(inject->output, "-") == 0)
		return hwt_fail(err, HWT_ERR_USAGE, "inject needs a file to write, with -o FILE");
	HWT_TRY(cli_reading_create(reading, inject->output, 0600, err));
	HWT_TRY(cli_reading_open_for(reading, &inject->injection.itrace, inject->has_itrace, err));
	HWT_TRY(hwt_inject(&reading->flow, &inject->injection, reading->draft.fd, inject->output,
			   err));
	if (!inject->injection.samples && !inject->injection.added_to &&
	    reading->flow.summary.totals.instructions)
		return hwt_fail(err, HWT_ERR_CORRUPT, "there is no sample to write");

	uint64_t made = inject->injection.samples, added_to = inject->injection.added_to;
	struct hwt_buffer *words = &reading->closing_words;

	if (made || !added_to)
		hwt_buffer_printf(words, "wrote %s sample%s to %s", hwt_group_digits(made).text,
				  hwt_plural(made), inject->output);
	else
		hwt_buffer_printf(words, "wrote %s", inject->output);
	if (added_to)
		hwt_buffer_printf(words, ", with stacks or last branches for %s recorded sample%s",
				  hwt_group_digits(added_to).text, hwt_plural(added_to));
	return HWT_OK;
}

static int run(int argc, char **argv)
{
	struct inject inject = { .injection.itrace = { .kinds = HWT_BRANCH, .gaps = true } };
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
