/* What the commands that read a recording share: their common flags, and the session's messages. */
#pragma once

#include "cli/cli.h"
#include "session/session.h"

/*
 * This must be the first member of a command's own structure, because the parser stores the
 * shared options and the command's own through one pointer.
 */
struct cli_reading {
	const struct cli_command *command;
	struct hwt_session_options options;
	bool verbose;
	bool streams_to_stdout; /* so a progress bar would get in its way on a terminal */

	struct hwt_session *session;	   /* owned; made by cli_reading_start() */
	struct hwt_output out;		   /* standard output */
	struct hwt_buffer success_message; /* printed last, if all went well */
};

void cli_reading_init(struct cli_reading *reading, const struct cli_command *command);

extern const struct cli_option cli_reading_options[];

/* Parses the shared options and the command's own. */
enum hwt_status cli_reading_parse(struct cli_reading *reading, int argc, char **argv,
				  struct hwt_error *err);

/* Creates the session, once the flags are parsed. */
enum hwt_status cli_reading_start(struct cli_reading *reading, struct hwt_error *err);

/* The row of --itrace, for the commands that have it. */
// clang-format off
#define CLI_ITRACE_OPTION(structure, member) \
	{ 0, "itrace", "=LETTERS", \
	  "which samples to make, as in perf (be):\n" \
	  "b branches, c calls, r returns, e gaps, x transactions,\n" \
	  "w ptwrite, p power; iN[i|t|ms|us|ns] instructions, with\n" \
	  "g[N] call stacks and l[N] last branches; sN skips N;\n" \
	  "G[N] and L[N] give those to the recorded samples;\n" \
	  "Z ignores timestamps", \
	  .implied = "be", .to = CLI_MEMBER(structure, member) }
// clang-format on

/* Flushes the output, says what could not be decoded, frees all, and gives the exit status. */
int cli_reading_finish(struct cli_reading *reading, enum hwt_status status, struct hwt_error *err);
