/*
 * Each CPU's CoreSight trace unit, as sysfs shows it. The kernel accepts almost any settings and
 * fails later without a reason, so they are checked here against what the unit has.
 */
#pragma once

#include "record/kernel/host.h"

/* What a trace event asks of every unit. */
struct hwt_etm_needs {
	uint64_t config;      /* HWT_ETM_CONFIG_ bits */
	bool counter;	      /* to pace the timestamps */
	unsigned comparators; /* of addresses: two for a range, and one for a start or a stop */
};

/* The driver finds a unit only once its CPU has been online. */
bool hwt_etm_unit_exists(const struct hwt_host *host, int cpu);

/* False if the CPU has none. It must be online, or the registers read as rubbish. */
bool hwt_etm_unit_read(const struct hwt_host *host, int cpu, struct hwt_etm_cpu *unit);

/* The options that a unit has, as HWT_ETM_CONFIG_ bits. */
uint64_t hwt_etm_unit_features(const struct hwt_etm_cpu *unit);

/* Whether the driver can pace its timestamps. */
bool hwt_etm_unit_has_counter(const struct hwt_host *host, const struct hwt_etm_cpu *unit);

/* Fails, naming what it lacks, if the unit would not start. */
enum hwt_status hwt_etm_unit_check(const struct hwt_host *host, const struct hwt_etm_cpu *unit,
				   const struct hwt_etm_needs *needs, struct hwt_error *err);
