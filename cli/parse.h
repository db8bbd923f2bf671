/* Parses a command line by the command's table of options. */
#pragma once

#include <getopt.h>

#include "cli/command.h"

/*
 * Stores each option in `target`. Handles --help itself, and exits. Stops at the first word that
 * is no option, which is then at `optind`.
 */
enum hwt_status cli_parse(const struct cli_command *command, int argc, char **argv, void *target,
			  struct hwt_error *err);

/* Steps over the options without taking them. Returns the last if it lacks its argument. */
const struct cli_option *cli_skip_options(const struct cli_command *command, int argc, char **argv);

/* `flag` is for the error message. */
enum hwt_status cli_parse_number(const char *flag, const char *text, uint64_t least, uint64_t most,
				 uint64_t *number, struct hwt_error *err);

/* `choices` ends with NULL. */
enum hwt_status cli_parse_choice(const char *flag, const char *text, const char *const *choices,
				 uint64_t *index, struct hwt_error *err);
