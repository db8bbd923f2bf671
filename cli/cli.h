/*
 * Messages, exit statuses and the program's own files, for all commands. This folder is the only
 * code that prints diagnostics or exits.
 */
#pragma once

#include <limits.h>

#include "base/buffer.h"
#include "base/notes.h"
#include "cli/command.h"

enum cli_exit {
	CLI_DONE = 0,
	CLI_FAILED = 1,
	CLI_USAGE = 2,
};

/* One line on standard error. Control characters in it are escaped. */
void cli_say(const char *format, ...) HWT_PRINTF(1);

/* Prints the notes that are new since the last call. */
void cli_say_notes(struct hwt_notes *notes, bool verbose);

/* Appends a word so that a shell reads it back unchanged. */
void cli_put_shell_word(struct hwt_buffer *out, const char *word);

enum hwt_status cli_own_path(char path[static PATH_MAX], struct hwt_error *err);

/* Where the plugin, workloads and examples are, as built or as installed; with a final slash. */
enum hwt_status cli_own_folder(char folder[static PATH_MAX], struct hwt_error *err);

/* Prints the error, if there is one, and returns the exit status for it. */
int cli_exit_status(const struct cli_command *command, enum hwt_status status,
		    const struct hwt_error *err);
