/* What the commands that read a recording share: their common flags, and the session's messages. */
#pragma once

#include "cli/cli.h"
#include "session/session.h"

enum cli_reading_option {
	CLI_SYMFS = 256,
	CLI_BUILDID_DIR,
	CLI_KALLSYMS,
	CLI_IMAGE,
	CLI_RAW,
	CLI_FORMATTED,
	CLI_REGISTER,
	CLI_CPU_MODEL,
	CLI_BUFFER,
	CLI_PID,
	CLI_TID,
	CLI_TIME,
	CLI_ENGINE,
	CLI_STRICT,
	CLI_SEGMENT_SIZE,
	CLI_FIRST_OWN_OPTION,
};

#define CLI_READING_LETTERS "i:k:C:j:v"

// clang-format off
#define CLI_READING_OPTIONS \
	{ "input", required_argument, NULL, 'i' }, \
	{ "symfs", required_argument, NULL, CLI_SYMFS }, \
	{ "buildid-dir", required_argument, NULL, CLI_BUILDID_DIR }, \
	{ "vmlinux", required_argument, NULL, 'k' }, \
	{ "kallsyms", required_argument, NULL, CLI_KALLSYMS }, \
	{ "image", required_argument, NULL, CLI_IMAGE }, \
	{ "raw", required_argument, NULL, CLI_RAW }, \
	{ "formatted", no_argument, NULL, CLI_FORMATTED }, \
	{ "reg", required_argument, NULL, CLI_REGISTER }, \
	{ "cpu-model", required_argument, NULL, CLI_CPU_MODEL }, \
	{ "buffer", required_argument, NULL, CLI_BUFFER }, \
	{ "cpu", required_argument, NULL, 'C' }, \
	{ "pid", required_argument, NULL, CLI_PID }, \
	{ "tid", required_argument, NULL, CLI_TID }, \
	{ "time", required_argument, NULL, CLI_TIME }, \
	{ "jobs", required_argument, NULL, 'j' }, \
	{ "engine", required_argument, NULL, CLI_ENGINE }, \
	{ "segment-size", required_argument, NULL, CLI_SEGMENT_SIZE }, \
	{ "strict", no_argument, NULL, CLI_STRICT }, \
	{ "verbose", no_argument, NULL, 'v' }
// clang-format on

extern const char cli_reading_help[];

struct cli_reading {
	const struct cli_command *command;
	struct hwt_session_options options;
	bool verbose;
	bool prints_at_once; /* so a progress bar would get in its way on a terminal */

	struct hwt_session *session;	 /* owned; made by cli_reading_start() */
	struct hwt_output out;		 /* standard output */
	struct hwt_buffer closing_words; /* said last, if all went well */
};

void cli_reading_init(struct cli_reading *reading, const struct cli_command *command);

/* Takes the options above. `context` is the cli_reading. */
cli_option_fn cli_reading_take;

enum hwt_status cli_reading_parse(struct cli_reading *reading, const struct cli_syntax *syntax,
				  int argc, char **argv, void *context, struct hwt_error *err);

/* Creates the session, once the flags are parsed. */
enum hwt_status cli_reading_start(struct cli_reading *reading, struct hwt_error *err);

// clang-format off
#define CLI_ITRACE_HELP(usual) \
	"      --itrace=LETTERS   which samples to make, as in perf (" usual "):\n" \
	"                         b branches, c calls, r returns, e gaps, x transactions,\n" \
	"                         w ptwrite, p power; iN[i|t|ms|us|ns] instructions, with\n" \
	"                         g[N] call stacks and l[N] last branches; sN skips N;\n" \
	"                         G[N] and L[N] give those to the recorded samples;\n" \
	"                         Z ignores timestamps\n"
// clang-format on

/* Flushes the output, says what could not be decoded, frees all, and gives the exit status. */
int cli_reading_finish(struct cli_reading *reading, enum hwt_status status, struct hwt_error *err);
