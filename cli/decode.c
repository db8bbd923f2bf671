#include "cli/reading.h"

#define MOST_LAST_LINES 1000000

struct decode {
	struct cli_reading reading;
	struct hwt_decode_request request;
};

#define AT(member) CLI_MEMBER(struct decode, member)

static enum hwt_status take_fields(void *target, struct cli_argument argument,
				   struct hwt_error *err)
{
	struct decode *decode = target;

	return hwt_vec_add(&decode->request.field_lists, argument.text, err);
}

static const char *const formats[] = { "text", "jsonl", NULL };

// clang-format off
static const struct cli_option options[] = {
	{ 0, "insn", NULL, "each instruction instead, with its disassembly and source line",
	  .sets = AT(request.lines.instructions) },
	{ 0, "calls", NULL, "each call instead, indented by its depth",
	  .abbreviations = { "ca", "cal" }, .sets = AT(request.lines.calls) },
	{ 0, "last", "N", "only the last N branches or instructions, and the stack there",
	  .least = 1, .most = MOST_LAST_LINES, .to = AT(request.lines.last) },
	{ 0, "full-stack", NULL, "decode all of the trace for that stack",
	  .sets = AT(request.lines.full_stack) },
	CLI_INLINE_OPTION(struct decode),
	{ 0, "per-thread", NULL, "each thread's whole flow, thread after thread",
	  .sets = AT(reading.options.per_thread) },
	{ 'F', "fields", "LIST",
	  "as in perf script; +FIELD and -FIELD change the default:\n"
	  "comm,pid,tid,cpu,time,period,event,flags,ip,sym,symoff,\n"
	  "dso,addr,uregs,synth,brstack,brstacksym,srcline,ipc",
	  .take = take_fields },
	{ 0, "format", "FORMAT", "text or jsonl (text)",
	  .choices = formats, .to = AT(request.lines.json) },
	CLI_ITRACE_OPTION(struct decode, request.itrace),
	{ 0, "ns", NULL, "times in nanoseconds",
	  .sets = AT(request.lines.nanoseconds) },
	{ 0 },
};
// clang-format on

static enum hwt_status print(struct decode *decode, int argc, char **argv, struct hwt_error *err)
{
	struct cli_reading *reading = &decode->reading;

	reading->streams_to_stdout = true;
	HWT_TRY(cli_reading_parse(reading, argc, argv, err));
	HWT_TRY(cli_reading_start(reading, err));
	return hwt_session_decode(reading->session, &decode->request, &reading->out, err);
}

static int run(int argc, char **argv)
{
	struct decode decode = {
		.request.lines.full_stack_advice = "--full-stack decodes the whole trace",
	};
	struct hwt_error err;

	cli_reading_init(&decode.reading, &cli_decode);

	enum hwt_status status = print(&decode, argc, argv, &err);
	hwt_vec_fini(&decode.request.field_lists);
	return cli_reading_finish(&decode.reading, status, &err);
}

// clang-format off
const struct cli_command cli_decode = {
	.name = "decode",
	.summary = "print the branches that ran",
	.usage = "[OPTIONS]",
	.description =
		"Prints one line for each taken branch or ordinary sample, merged by time across CPUs.\n",
	.examples =
		"  hwtrace decode --per-thread -F tid,flags,ip,sym,addr\n"
		"  hwtrace decode --calls --time 12.5,12.75\n"
		"  hwtrace decode --last 50 --insn\n",
	.options = options,
	.shared_options = cli_reading_options,
	.run = run,
};
// clang-format on
