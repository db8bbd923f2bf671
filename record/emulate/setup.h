/*
 * The emulated machine's configuration, and the events and metadata that describe it
 * in a recording.
 */
#pragma once

#include "base/notes.h"
#include "record/emulate/program.h"
#include "record/options.h"

#define HWT_EMU_MOST_CPUS 4096

enum {
	HWT_EMU_TRACE_EVENT,
	HWT_EMU_TRACKING_EVENT,
	HWT_EMU_EVENTS
};

/* A zeroed one is empty. */
struct hwt_emu_setup {
	const struct hwt_emu_arch *arch;
	uint64_t config;
	bool is_raw; /* CoreSight without a formatter; for a program, ETE into TRBE */
	bool per_thread;
	size_t snapshot_size; /* 0 for full trace */
	HWT_VEC(int) cpus;
	bool is_guest; /* of qemu-system, which has its own kernel, if any */
	enum hwt_arm_profile profile;

	/* Filled in by hwt_emu_setup_describe(): */
	struct hwt_perf_event events[HWT_EMU_EVENTS];
	struct hwt_metadata metadata;
};

enum hwt_status hwt_emu_setup_init(struct hwt_emu_setup *setup,
				   const struct hwt_emu_program *program,
				   const struct hwt_record_options *options, struct hwt_error *err);

/* Like hwt_emu_setup_init(), for a guest of qemu-system. */
enum hwt_status hwt_emu_setup_init_guest(struct hwt_emu_setup *setup, enum hwt_arm_profile profile,
					 int cpu_count, const struct hwt_record_options *options,
					 struct hwt_error *err);

/* Makes the attrs, ids and metadata that perf would have, had it started the process `pid`. */
enum hwt_status hwt_emu_setup_describe(struct hwt_emu_setup *setup, int pid, struct hwt_error *err);

/* The id in the records of an event, on the CPU at that index in `cpus`. */
uint64_t hwt_emu_event_id(const struct hwt_emu_setup *setup, size_t event, size_t cpu_index);

/* Warns if a snapshot is so small that nothing of it may decode. */
void hwt_emu_check_snapshot_size(const struct hwt_emu_setup *setup, struct hwt_notes *notes);

bool hwt_emu_has_timestamps(const struct hwt_emu_setup *setup);

void hwt_emu_setup_fini(struct hwt_emu_setup *setup);
