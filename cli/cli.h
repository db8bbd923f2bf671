/* What the commands share. This folder is the only code that prints diagnostics or exits. */
#pragma once

#include <getopt.h>
#include <limits.h>

#include "base/buffer.h"
#include "base/notes.h"

enum cli_exit {
	CLI_DONE = 0,
	CLI_FAILED = 1,
	CLI_USAGE = 2,
};

struct cli_command {
	const char *name, *summary, *help, *examples;
	bool reads_trace; /* its help continues with the flags that such commands share */

	/* `argv[0]` is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct cli_command cli_record, cli_decode, cli_report, cli_info, cli_dump, cli_export,
	cli_inject, cli_archive, cli_doctor, cli_test;

/* One line on standard error. Control characters in it are escaped. */
void cli_say(const char *format, ...) HWT_PRINTF(1);

/* Those that have not been said yet. */
void cli_say_notes(struct hwt_notes *notes, bool verbose);

/* Appends a word so that a shell reads it back unchanged. */
void cli_put_shell_word(struct hwt_buffer *out, const char *word);

enum hwt_status cli_own_path(char path[static PATH_MAX], struct hwt_error *err);

/* Where the plugin, workloads and examples are, as built or as installed; with a final slash. */
enum hwt_status cli_own_folder(char folder[static PATH_MAX], struct hwt_error *err);

/* Prints the error, if there is one, and returns the exit status for it. */
int cli_exit_status(const struct cli_command *command, enum hwt_status status,
		    const struct hwt_error *err);

void cli_print_help(const struct cli_command *command);

/* `option` is getopt's value for it; `argument` may be NULL. */
typedef enum hwt_status cli_option_fn(void *context, int option, const char *argument,
				      struct hwt_error *err);

struct cli_syntax {
	const char *letters; /* as for getopt */
	const struct option *options;
	cli_option_fn *take;
};

/* Handles --help itself. Stops at the first word that is no option, which is then at `optind`. */
enum hwt_status cli_parse(const struct cli_command *command, const struct cli_syntax *syntax,
			  int argc, char **argv, void *context, struct hwt_error *err);

enum hwt_status cli_parse_number(const char *flag, const char *text, uint64_t least, uint64_t most,
				 uint64_t *number, struct hwt_error *err);

/* `choices` ends with NULL. */
enum hwt_status cli_parse_choice(const char *flag, const char *text, const char *const *choices,
				 unsigned *index, struct hwt_error *err);
