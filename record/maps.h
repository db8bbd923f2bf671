/* A running process's mappings, from /proc/PID/maps. */
#pragma once

#include <limits.h>

#include "perfdata/record.h"

/* Takes the next line. `map->path` is then `path`, with "//anon" for memory that has no name. */
bool hwt_maps_next(struct hwt_cursor *text, struct hwt_mmap_record *map,
		   char path[static PATH_MAX]);
