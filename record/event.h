/* An event as the user spells it, in perf's syntax: pmu/term,term=value,@sink/modifiers. */
#pragma once

#include "base/vec.h"

struct hwt_term {
	const char *name;
	uint64_t value; /* 1 if none is given */
};

/* A zeroed one is empty. Strings point into `storage`. */
struct hwt_event_spec {
	const char *pmu;
	const char *sink; /* NULL if none is named */
	HWT_VEC(struct hwt_term) terms;
	bool user, kernel; /* the modifiers that were given */
	char *storage;
};

enum hwt_status hwt_event_parse(struct hwt_event_spec *event, const char *text,
				struct hwt_error *err);
void hwt_event_fini(struct hwt_event_spec *event);

/* Whether the running kernel offers a PMU of that name. */
bool hwt_pmu_exists(const char *name);
