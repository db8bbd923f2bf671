/* What the commands that read a recording share: their common flags, and the session's messages. */
#pragma once

#include "cli/cli.h"
#include "session/option_text.h"
#include "session/session.h"

/*
 * This must be the first member of a command's own structure, because the parser stores the
 * shared options and the command's own through one pointer.
 */
struct cli_reading {
	const struct cli_command *command;
	struct hwt_session_options options;
	enum hwt_sort sort;
	bool verbose;
	bool streams_to_stdout; /* so a progress bar would get in its way on a terminal */

	struct hwt_session *session;	   /* owned; made by cli_reading_start() */
	struct hwt_output out;		   /* standard output */
	struct hwt_buffer success_message; /* printed last, if all went well */
};

void cli_reading_init(struct cli_reading *reading, const struct cli_command *command);

extern const struct cli_option cli_reading_options[];

/* The tags of options, for a command that suggests another: see cli/next_commands.h. */
enum {
	CLI_ALWAYS_REPEATED,
	CLI_CHOOSES_CALLS, /* repeated unless the new command names its call */
	CLI_LEAVES_RESULT, /* never repeated: it changes only the speed, or what is printed */
};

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
	  "w ptwrite, p power; iN[i|t|ms|us|ns] instructions and yN cycles,\n" \
	  "with g[N] call stacks and l[N] last branches; sN skips N;\n" \
	  "G[N] and L[N] give those to the recorded samples;\n" \
	  "Z ignores timestamps", \
	  .implied = "be", .to = CLI_MEMBER(structure, member) }
// clang-format on

/* The row of --inline, for the commands that show functions or stacks. */
// clang-format off
#define CLI_INLINE_OPTION(structure) \
	{ 0, "inline", NULL, \
	  "frames as the source has them: inlined functions are shown,\n" \
	  "and one that ends in a tail call keeps its frame", \
	  .sets = CLI_MEMBER(structure, reading.options.has_inline) }
// clang-format on

/* The row of --sort, for the commands that rank calls. */
cli_take_fn cli_take_sort;

// clang-format off
#define CLI_SORT_OPTION \
	{ 0, "sort", "KEY", \
	  "what slowest means: time, cycles, or instructions, which is\n" \
	  "the default for emulated trace and trace without timestamps", \
	  .choices = hwt_sort_choices, .take = cli_take_sort, .tag = CLI_CHOOSES_CALLS }
// clang-format on

/* Flushes the output, says what could not be decoded, frees all, and gives the exit status. */
int cli_reading_finish(struct cli_reading *reading, enum hwt_status status, struct hwt_error *err);
