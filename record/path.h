/* Searches PATH for a command, as a shell would. */
#pragma once

#include "base/arena.h"

/* Returns the executable's path, or NULL if there is none. A name with a slash is its own path. */
const char *hwt_find_in_path(const char *name, struct hwt_arena *strings);
