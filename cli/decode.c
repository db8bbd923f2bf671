#include "cli/reading.h"
#include "output/lines.h"

enum {
	PER_THREAD = CLI_FIRST_OWN_OPTION,
	FORMAT,
	ITRACE,
	NANOSECONDS
};

struct decode {
	struct cli_reading reading;
	struct hwt_line_options lines;
	bool has_itrace;
	HWT_VEC(const char *) field_lists; /* applied once the recording's defaults are known */
};

static enum hwt_status take(void *context, int option, const char *argument, struct hwt_error *err)
{
	static const char *const formats[] = { "text", "jsonl", NULL };
	struct decode *decode = context;
	unsigned choice = 0;

	switch (option) {
	case 'F':
		HWT_TRY(hwt_parse_fields(argument, &choice, err));
		return hwt_vec_add(&decode->field_lists, argument, err);
	case PER_THREAD:
		decode->reading.options.per_thread = true;
		return HWT_OK;
	case FORMAT:
		HWT_TRY(cli_parse_choice("--format", argument, formats, &choice, err));
		decode->lines.json = choice;
		return HWT_OK;
	case ITRACE:
		decode->has_itrace = true;
		return hwt_itrace_parse(&decode->lines.itrace, argument ? argument : "be", err);
	case NANOSECONDS:
		decode->lines.nanoseconds = true;
		return HWT_OK;
	default:
		return cli_reading_take(&decode->reading, option, argument, err);
	}
}

static enum hwt_status print(struct decode *decode, int argc, char **argv, struct hwt_error *err)
{
	static const struct option options[] = {
		CLI_READING_OPTIONS,
		{ "fields", required_argument, NULL, 'F' },
		{ "per-thread", no_argument, NULL, PER_THREAD },
		{ "format", required_argument, NULL, FORMAT },
		{ "itrace", optional_argument, NULL, ITRACE },
		{ "ns", no_argument, NULL, NANOSECONDS },
		{ 0 },
	};
	static const struct cli_syntax syntax = { CLI_READING_LETTERS "F:", options, take };
	struct cli_reading *reading = &decode->reading;

	reading->options.segment_size = HWT_SEGMENT_SIZE_FOR_TEXT;
	reading->options.wants_samples = true;
	HWT_TRY(cli_reading_parse(reading, &syntax, argc, argv, decode, err));
	if (decode->lines.json && decode->field_lists.count)
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"-F chooses columns of text; --format jsonl always has every field");
	HWT_TRY(cli_reading_open_for(reading, &decode->lines.itrace, decode->has_itrace, err));

	hwt_default_fields(&reading->flow, &decode->lines);
	hwt_vec_each(list, &decode->field_lists) {
		HWT_TRY(hwt_parse_fields(*list, &decode->lines.fields, err));
		HWT_TRY(hwt_parse_fields(*list, &decode->lines.sample_fields, err));
	}
	return hwt_print_lines(&reading->flow, decode->lines, &reading->out, err);
}

static int run(int argc, char **argv)
{
	struct decode decode = { .lines = { .itrace = { .kinds = HWT_BRANCH, .gaps = true } } };
	struct hwt_error err;

	cli_reading_init(&decode.reading, &cli_decode);

	enum hwt_status status = print(&decode, argc, argv, &err);
	hwt_vec_fini(&decode.field_lists);
	return cli_reading_finish(&decode.reading, status, &err);
}

const struct cli_command cli_decode = {
	.name = "decode",
	.summary = "print the branches that ran",
	.help = "usage: hwtrace decode [OPTIONS]\n\n"
		"Prints one line for each taken branch or ordinary sample, merged by time across "
		"CPUs.\n\n"
		"  -F, --fields LIST      as in perf script; +FIELD and -FIELD change the "
		"default:\n"
		"                         comm,pid,tid,cpu,time,period,event,flags,ip,sym,symoff,\n"
		"                         dso,addr,uregs,synth,brstack,brstacksym\n"
		"      --per-thread       each thread's whole flow, thread after thread\n"
		"      --format FORMAT    text or jsonl (text)\n" CLI_ITRACE_HELP(
			"be") "      --ns               times in nanoseconds\n",
	.reads_trace = true,
	.run = run,
};
