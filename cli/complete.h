/*
 * `hwtrace --complete WORD...` tells the scripts in packaging/ what the last of the words could
 * be. The first line of its answer is one of these:
 *
 *   words       each further line is a candidate, then perhaps a tab and its description
 *   files
 *   folders
 *   command N   the last N words are another program's command line
 */
#pragma once

#include "cli/command.h"

/* `commands` ends with NULL. `words` are those after the program's name; there is at least one. */
void cli_complete(const struct cli_command *const *commands, int count, char **words);
