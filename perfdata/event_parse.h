/* Parses an event's description, from the file's header or from an ATTR record in a pipe. */
#pragma once

#include "perfdata/file.h"

/* Adds an event from its attr and its ids as the file stores them. The other events may move. */
enum hwt_status hwt_perf_add_event(struct hwt_perf_file *perf, struct hwt_cursor attr,
				   struct hwt_cursor ids, struct hwt_error *err);
