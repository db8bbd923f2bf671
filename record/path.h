#pragma once

#include "base/arena.h"

/* Finds an executable as a shell would. NULL if there is none. */
const char *hwt_find_in_path(const char *name, struct hwt_arena *strings);
