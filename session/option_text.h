/* How options are spelled, which is the same in the program's flags and in the library. */
#pragma once

#include "session/options.h"

/* These end with NULL. Engines are in the order of their enum; sorts too, after the default. */
extern const char *const hwt_raw_choices[], *const hwt_engine_choices[], *const hwt_sort_choices[];

static inline enum hwt_protocol hwt_raw_protocol(size_t choice)
{
	return choice ? HWT_PROTOCOL_CS_ETM : HWT_PROTOCOL_INTEL_PT;
}

/* "FROM,UNTIL" in seconds, of which either may be left out. False if it is not that. */
bool hwt_parse_time_range(struct hwt_selection *selection, const char *text);

/* Any member may be NULL. */
struct hwt_selection_text {
	const char *cpus, *pids, *tids, *time, *call;
};

enum hwt_status hwt_parse_selection(struct hwt_session_options *options,
				    const struct hwt_selection_text *text, struct hwt_error *err);
