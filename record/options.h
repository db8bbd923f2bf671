/* What the user asks of a recording, whether on hardware or under emulation. */
#pragma once

#include "base/idset.h"
#include "record/event.h"

enum hwt_call_graph_mode {
	HWT_CALL_GRAPH_NONE,
	HWT_CALL_GRAPH_FP,
	HWT_CALL_GRAPH_DWARF,
};

enum hwt_save_policy {
	HWT_IF_POSSIBLE,
	HWT_ALWAYS,
	HWT_NEVER,
};

#define HWT_UNTIL_ENABLED (-1)

/* Zero or NULL stands for the default. Strings are borrowed, and lists of words end with NULL. */
struct hwt_record_options {
	struct hwt_event_list events;
	bool uses_qemu_log;	  /* under emulation, even if QEMU could load the plugin */
	bool wants_finest_timing; /* the trace event is our choice, not the user's */
	const char *output;
	char *const *command;
	char *const *command_line; /* hwtrace's own, for the file's header */

	struct hwt_idset cpus, pids, tids;
	bool all_cpus, per_thread, no_inherit, timestamps;

	uint64_t data_size, aux_size; /* of each ring, in bytes */
	bool snapshot, snapshot_at_exit, aux_sample;
	uint64_t snapshot_size; /* a multiple of 16: whole frames, and no padding */
	uint64_t aux_sample_size;
	const char *only_in; /* FUNCTION[@FILE]; its probes are among the events */
	const char *trigger;
	uint64_t trigger_count;
	bool has_flush_interval;
	uint64_t flush_interval_ms;
	enum hwt_save_policy kernel_code;

	uint64_t period, frequency, stack_size;
	enum hwt_call_graph_mode call_graph;
	const char *user_registers; /* "" for all */

	const char *control;
	int64_t delay_ms; /* or HWT_UNTIL_ENABLED */

	/* Only for emulation: */
	const char *plugin;
	const char *qemu_builder; /* the command that gets a QEMU which can load it */
	uint64_t switch_every;	  /* instructions */
	const char *answer_folder;

	/* Only for a whole machine: */
	const char *system_plugin;
	const char *vmlinux, *kallsyms;
	HWT_VEC(const char *) images;
};

static inline bool hwt_has_command(const struct hwt_record_options *options)
{
	return options->command && *options->command;
}

/* Whether it names tasks that already run. */
static inline bool hwt_attaches(const struct hwt_record_options *options)
{
	return options->pids.ranges.count || options->tids.ranges.count;
}

/* Whether it traces CPUs, whatever runs on them. So does a recording with no target at all. */
static inline bool hwt_is_cpu_wide(const struct hwt_record_options *options)
{
	return options->all_cpus || options->cpus.ranges.count ||
	       !(hwt_attaches(options) || hwt_has_command(options));
}

static inline void hwt_record_options_fini(struct hwt_record_options *options)
{
	hwt_events_fini(&options->events);
	hwt_idset_fini(&options->cpus);
	hwt_idset_fini(&options->pids);
	hwt_idset_fini(&options->tids);
	hwt_vec_fini(&options->images);
}
