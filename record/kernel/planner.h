/*
 * Makes the plan of a recording (see plan.h). The plan depends only on the options and on the
 * description of the machine, so tests can plan for machines that do not exist.
 */
#pragma once

#include "base/notes.h"
#include "record/kernel/plan.h"
#include "record/kernel/terms.h"
#include "record/options.h"

/* `threads` are those of the command, -p or -t; they play no part with -a or -C. */
enum hwt_status hwt_record_plan_make(struct hwt_record_plan *plan,
				     const struct hwt_record_options *options,
				     const struct hwt_host *host, const struct hwt_idset *threads,
				     struct hwt_notes *notes, struct hwt_error *err);

/* Describes the CoreSight unit of a CPU that has come online. Fails if it cannot be traced. */
enum hwt_status hwt_record_plan_add_unit(struct hwt_record_plan *plan,
					 const struct hwt_record_options *options,
					 const struct hwt_host *host, int cpu,
					 struct hwt_error *err);

/* ---- Internal: shared by planner.c and the plan_*.c files ---- */

struct hwt_planner {
	struct hwt_record_plan *plan;
	const struct hwt_record_options *options;
	const struct hwt_host *host;
	const struct hwt_idset *threads;
	struct hwt_notes *notes;
	struct hwt_error *err;

	struct hwt_idset cpus; /* those chosen, in order; without -C, offline ones too */
	bool is_cpu_wide, is_per_thread, inherits;
	bool has_times; /* records carry the time */
};

/* A trace event being planned. */
struct hwt_trace_event_plan {
	const struct hwt_event_spec *spec;
	struct hwt_config config;
	struct perf_event_attr *attr;
	struct hwt_idset *cpus;	   /* those chosen, less any that cannot trace */
	unsigned filter_addresses; /* two for each range, and one for each start or stop */
};

/*
 * Each adds its protocol's defaults, checks the terms against the hardware, and makes the metadata.
 */
enum hwt_status hwt_plan_intel_pt(struct hwt_planner *p, struct hwt_trace_event_plan *trace);
enum hwt_status hwt_plan_cs_etm(struct hwt_planner *p, struct hwt_trace_event_plan *trace);

/* Whether the sinks can work with a buffer for each thread. If not, a note says why. */
bool hwt_plan_cs_etm_allows_per_thread(const struct hwt_planner *p,
				       const struct hwt_event_spec *spec);

/* Sets the rate, call graph, registers and AUX sample of an ordinary event. */
enum hwt_status hwt_plan_sampling(struct hwt_planner *p, const struct hwt_config *config,
				  bool follows_trace, struct perf_event_attr *attr);

/* Sets the mode of the AUX areas, and the sizes of the rings. */
enum hwt_status hwt_plan_buffers(struct hwt_planner *p);

/* The bytes of trace that --aux-sample puts into a sample. */
uint64_t hwt_plan_aux_sample_size(const struct hwt_planner *p, uint64_t from_term);

/* Once the events are settled: lists the event instances and the rings. */
enum hwt_status hwt_plan_instances(struct hwt_planner *p);

/* Turns --filter into the kernel's syntax. */
enum hwt_status hwt_plan_filter(struct hwt_planner *p, struct hwt_trace_event_plan *trace);

/* Turns the terms `function`, `file` and `offset` into the config that the PMU wants. */
enum hwt_status hwt_plan_probe(struct hwt_planner *p, const struct hwt_event_spec *spec,
			       struct hwt_config *config);
