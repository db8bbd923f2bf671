/*
 * A trace PMU with no hardware behind it: intel_pt on x86-64, cs_etm on arm64. What a program
 * writes to /dev/testpmu is the trace of its CPU, if that is being traced. All else is the real
 * perf core: mapping rules, wakeups, truncation, exclusivity.
 */
#pragma once

#include <linux/perf_event.h>

#define IS_ETM IS_ENABLED(CONFIG_ARM64)

/* Stand-ins for the hashes of the sinks' names. */
#define SINK_ETR 0x9a4c11e0  /* shared by all CPUs; delivers only when the last of them stops */
#define SINK_ETF 0x3b7e02f1  /* the same, but only CPU 0 can reach it */
#define SINK_ETB 0x5d10c3a2  /* like the first, but it can be made busy */
#define SINK_TRBE 0x7be00000 /* plus the CPU */

int testpmu_publish(struct kobject *pmu, bool has_trbe);
void testpmu_withdraw(void);
