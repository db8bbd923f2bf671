/* The inside of a handle, and what every public function starts and ends with. */
#pragma once

#pragma GCC visibility push(default)
#include "lib/hwtrace.h"
#pragma GCC visibility pop

#include "base/map.h"
#include "session/prepared.h"

struct lib_messages {
	const char **items;
	size_t count, capacity;
};

struct hwtrace {
	struct hwt_session_options options;
	struct hwt_session *session; /* NULL if the options were refused */
	struct hwt_error error;
	bool is_open, is_walking;
	bool has_given_frames; /* so it matters where debug information is missing */

	struct lib_messages warnings, notices;
	HWT_VEC(hwtrace_cursor *) cursors;
	struct hwt_map functions; /* the public one for each of the symbolizer's */
	const struct lib_function *latest_function; /* most branches stay in it */
	struct hwt_arena arena;			    /* for all that lasts until the handle closes */
};

/* Whether the handle may decode now. If not, its error says why. `trace` may be NULL. */
bool lib_is_ready(hwtrace *trace);

static inline int lib_result(enum hwt_status status)
{
	return status == HWT_OK ? 0 : -1;
}
