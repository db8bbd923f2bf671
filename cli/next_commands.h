/*
 * The commands that `report --function` ends with, for the user to paste. They repeat the flags
 * that were given, as far as each row's tag says that they are needed.
 */
#pragma once

#include "cli/reading.h"

/* A zeroed one is ready. */
struct cli_next_commands {
	struct hwt_buffer for_function, for_call; /* flags, each after a space */
};

/* `argument` is ignored if the option takes none. */
void cli_next_commands_note(struct cli_next_commands *next, const struct cli_option *option,
			    const char *argument);

void cli_put_next_commands(struct cli_next_commands *next, const struct hwt_latency *latency,
			   struct hwt_buffer *out);

void cli_next_commands_fini(struct cli_next_commands *next);
