/* --help and the manual pages, both made from the commands' tables. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

/* `commands` ends with NULL. */
void cli_print_overview(const struct cli_command *const *commands, FILE *to);
void cli_print_help(const struct cli_command *command);

/* The same as roff, on standard output. */
void cli_print_overview_page(const struct cli_command *const *commands);
void cli_print_manual_page(const struct cli_command *command);

/* Appends an option's help, whose lines are separated by newlines. */
void cli_describe_option(const struct cli_command *command, size_t index, struct hwt_buffer *out);
