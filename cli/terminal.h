/* What is done only for a person who is watching. */
#pragma once

#include "base/compiler.h"

/* For standard output. Honours NO_COLOR. */
bool cli_has_colour(void);

/* Draws a bar on standard error, once the work has proved to be long. */
void cli_show_progress(uint64_t done, uint64_t total);
void cli_hide_progress(void);
