#include "cli/reading.h"

enum {
	PER_THREAD = CLI_FIRST_OWN_OPTION,
	FORMAT,
	ITRACE,
	NANOSECONDS,
	INSTRUCTIONS,
	CALLS,
	LAST,
	FULL_STACK
};

#define MOST_LAST_LINES 1000000

struct decode {
	struct cli_reading reading;
	struct hwt_decode_request request;
};

static enum hwt_status take(void *context, int option, const char *argument, struct hwt_error *err)
{
	static const char *const formats[] = { "text", "jsonl", NULL };
	struct decode *decode = context;
	unsigned choice = 0;

	switch (option) {
	case 'F':
		return hwt_vec_add(&decode->request.field_lists, argument, err);
	case PER_THREAD:
		decode->reading.options.per_thread = true;
		return HWT_OK;
	case FORMAT:
		HWT_TRY(cli_parse_choice("--format", argument, formats, &choice, err));
		decode->request.lines.json = choice;
		return HWT_OK;
	case ITRACE:
		decode->request.itrace = argument ? argument : "be";
		return HWT_OK;
	case NANOSECONDS:
		decode->request.lines.nanoseconds = true;
		return HWT_OK;
	case INSTRUCTIONS:
		decode->request.lines.instructions = true;
		return HWT_OK;
	case CALLS:
		decode->request.lines.calls = true;
		return HWT_OK;
	case LAST:
		return cli_parse_number("--last", argument, 1, MOST_LAST_LINES,
					&decode->request.lines.last, err);
	case FULL_STACK:
		decode->request.lines.full_stack = true;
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
		{ "insn", no_argument, NULL, INSTRUCTIONS },
		{ "calls", no_argument, NULL, CALLS },
		{ "last", required_argument, NULL, LAST },
		{ "full-stack", no_argument, NULL, FULL_STACK },
		{ 0 },
	};
	static const struct cli_syntax syntax = { CLI_READING_LETTERS "F:", options, take };
	struct cli_reading *reading = &decode->reading;

	reading->prints_at_once = true;
	HWT_TRY(cli_reading_parse(reading, &syntax, argc, argv, decode, err));
	HWT_TRY(cli_reading_start(reading, err));
	return hwt_session_decode(reading->session, &decode->request, &reading->out, err);
}

static int run(int argc, char **argv)
{
	struct decode decode = { .request.itrace = NULL };
	struct hwt_error err;

	cli_reading_init(&decode.reading, &cli_decode);

	enum hwt_status status = print(&decode, argc, argv, &err);
	hwt_vec_fini(&decode.request.field_lists);
	return cli_reading_finish(&decode.reading, status, &err);
}

const struct cli_command cli_decode = {
	.name = "decode",
	.summary = "print the branches that ran",
	// clang-format off
	.help = "usage: hwtrace decode [OPTIONS]\n\n"
	"Prints one line for each taken branch or ordinary sample, merged by time across CPUs.\n\n"
	"      --insn             each instruction instead, with its disassembly and source line\n"
	"      --calls            each call instead, indented by its depth\n"
	"      --last N           only the last N branches or instructions, and the stack there\n"
	"      --full-stack       decode all of the trace for that stack\n"
	"      --per-thread       each thread's whole flow, thread after thread\n"
	"  -F, --fields LIST      as in perf script; +FIELD and -FIELD change the default:\n"
	"                         comm,pid,tid,cpu,time,period,event,flags,ip,sym,symoff,\n"
	"                         dso,addr,uregs,synth,brstack,brstacksym\n"
	"      --format FORMAT    text or jsonl (text)\n"
	CLI_ITRACE_HELP("be")
	"      --ns               times in nanoseconds\n",
	// clang-format on
	.reads_trace = true,
	.examples = "  hwtrace decode --per-thread -F tid,flags,ip,sym,addr\n"
		    "  hwtrace decode --calls --time 12.5,12.75\n"
		    "  hwtrace decode --last 50 --insn\n",
	.run = run,
};
