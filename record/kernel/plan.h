/*
 * The plan of a recording: which events, with which attrs, open on which threads and CPUs, into
 * which rings. planner.h makes it.
 */
#pragma once

#include "metadata/metadata.h"
#include "record/kernel/etm_units.h"
#include "record/kernel/sinks.h"

enum hwt_event_role {
	HWT_ROLE_TRACE,
	HWT_ROLE_SAMPLING,
	HWT_ROLE_TRACKING, /* of tasks and mappings */
	HWT_ROLE_SWITCHES, /* Intel PT: every switch on every CPU */
	HWT_ROLE_PATCHES,  /* Intel PT: changes to the kernel's code */
};

#define HWT_USER_EVENTS (HWT_BIT(HWT_ROLE_TRACE) | HWT_BIT(HWT_ROLE_SAMPLING))

struct hwt_event_plan {
	enum hwt_event_role role;
	size_t group;	       /* equal for the events of a group, which are adjacent */
	struct hwt_idset cpus; /* empty if it follows its threads everywhere */
	bool is_cpu_wide;
	bool is_probe; /* a uprobe or kprobe */
};

/* One call of perf_event_open: an event on one thread and CPU. */
struct hwt_event_instance {
	size_t event, ring;
	int tid, cpu; /* HWT_NONE for any */
};

struct hwt_ring_plan {
	int idx, cpu, tid; /* a CPU's ring has the first target's tid, if there is one */
	bool has_aux;
};

/* CoreSight: the sink that a CPU's trace goes to. */
struct hwt_trace_path {
	int cpu;
	size_t sink;
};

enum hwt_aux_mode {
	HWT_AUX_FULL,
	HWT_AUX_SNAPSHOT,
	HWT_AUX_IN_SAMPLES,
};

/* A zeroed one is empty. */
struct hwt_record_plan {
	HWT_VEC(struct hwt_perf_event) events;	      /* the trace event's group comes first */
	HWT_VEC(struct hwt_event_plan) event_plans;   /* one for each event */
	HWT_VEC(struct hwt_event_instance) instances; /* a group's leader before its members */
	HWT_VEC(struct hwt_ring_plan) rings;
	struct hwt_metadata metadata; /* lacks the ids and the clock until the events are open */

	enum hwt_aux_mode aux_mode;
	size_t data_size, aux_size, snapshot_size;
	uint64_t flush_interval_ms; /* the longest time between checks of the sinks; 0 for never */
	const char *filter;	    /* in the kernel's syntax; may be NULL */
	bool traces_kernel, samples_kernel;
	struct hwt_arena strings;

	/* Only for CoreSight: */
	HWT_VEC(struct hwt_cs_sink) sinks;    /* those in use */
	HWT_VEC(struct hwt_trace_path) paths; /* a CPU that has none is not traced */
	struct hwt_etm_needs etm_needs;
};

void hwt_record_plan_fini(struct hwt_record_plan *plan);

/* The CPU's path to a sink, or NULL if it has none. For HWT_NONE, that of any CPU. */
const struct hwt_trace_path *hwt_record_plan_path(const struct hwt_record_plan *plan, int cpu);
