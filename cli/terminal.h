/* Colour and the progress bar, which are used only on a terminal. */
#pragma once

#include "base/compiler.h"

/* For standard output. Honours NO_COLOR. */
bool cli_has_colour(void);

/* Draws a bar on standard error, once the work has taken half a second. */
void cli_show_progress(uint64_t done, uint64_t total);
void cli_hide_progress(void);
