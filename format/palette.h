/* The escape sequences that colour text on a terminal. */
#pragma once

#include "base/compiler.h"

/* `plain` ends each of the others. Without colour, all are empty. */
struct hwt_palette {
	const char *heading, *name, *faint, *warning, *plain;
};

const struct hwt_palette *hwt_palette(bool has_colour);
