/* Describes a CoreSight trace unit from its registers, for input that has no metadata. */
#pragma once

#include "metadata/etm.h"

/* A zeroed one has no register set. */
struct hwt_unit {
	struct hwt_etm_cpu etm;
	unsigned given; /* a bit for each register that has been set */
};

/* False if no decoder needs a register of that name, which may be in any letter case. */
bool hwt_unit_set(struct hwt_unit *unit, struct hwt_cursor name, uint64_t value);

/* Whether that register has been set already, to something else. */
bool hwt_unit_contradicts(const struct hwt_unit *unit, struct hwt_cursor name, uint64_t value);

/* The first register that must be given and is not; NULL if none. */
const char *hwt_unit_missing(const struct hwt_unit *unit);

bool hwt_unit_has_trace_id(const struct hwt_unit *unit);

/* Gives each missing register a value that suits most trace, and lists them in `names`. */
void hwt_unit_assume_missing(struct hwt_unit *unit, struct hwt_buffer *names);

/* The profile, from the name of a core or an architecture, such as "Cortex-M7" or "ARMv8-R". */
enum hwt_arm_profile hwt_arm_profile_of(const char *core);
