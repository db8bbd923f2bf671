/* The flags, the opening and the closing words of every command that reads a recording. */
#pragma once

#include <limits.h>

#include "cli/cli.h"
#include "flow/flow.h"

enum cli_reading_option {
	CLI_SYMFS = 256,
	CLI_BUILDID_DIR,
	CLI_PID,
	CLI_TID,
	CLI_TIME,
	CLI_ENGINE,
	CLI_STRICT,
	CLI_SEGMENT_SIZE,
	CLI_FIRST_OWN_OPTION,
};

#define CLI_READING_LETTERS "i:C:j:v"

// clang-format off
#define CLI_READING_OPTIONS \
	{ "input", required_argument, NULL, 'i' }, \
	{ "symfs", required_argument, NULL, CLI_SYMFS }, \
	{ "buildid-dir", required_argument, NULL, CLI_BUILDID_DIR }, \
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
	const char *input;
	struct hwt_search_options search;
	struct hwt_flow_options options;
	bool strict, verbose;
	char default_cache[PATH_MAX];

	struct hwt_recording recording;
	struct hwt_flow flow;
	struct hwt_outlet out; /* standard output */
};

void cli_reading_init(struct cli_reading *reading, const struct cli_command *command);

/* Takes the options above. `context` is the cli_reading. */
cli_option_fn cli_reading_take;

enum hwt_status cli_reading_parse(struct cli_reading *reading, const struct cli_syntax *syntax,
				  int argc, char **argv, void *context, struct hwt_error *err);

enum hwt_status cli_reading_open(struct cli_reading *reading, struct hwt_error *err);

/* Opens the recording, and prepares `flow`. */
enum hwt_status cli_reading_open_flow(struct cli_reading *reading, struct hwt_error *err);

/* Flushes the output, says what could not be decoded, frees everything and gives the exit status.
 */
int cli_reading_finish(struct cli_reading *reading, enum hwt_status status, struct hwt_error *err);
