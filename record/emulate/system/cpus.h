/*
 * The CPUs of a qemu-system guest. Replays each one's ring and messages through its trace unit, and
 * saves the trace.
 */
#pragma once

#include "record/emulate/machine.h"
#include "record/emulate/system/names.h"
#include "record/emulate/system/unit.h"

struct hwt_system_cpu {
	struct hwt_emu_task task; /* its `cpu` is NULL if -C leaves this one out */
	struct hwt_emu_ring *ring;
	struct hwt_system_unit *unit; /* owned by the task's AUX area */
	uint64_t head;		      /* of the ring, when that was last looked at */
	uint64_t aarch32_entries;
	bool is_untraceable;

	/* M-profile: */
	uint32_t sp; /* just before the last exception */
	bool is_in_handler;
};

/* Set the first two members, and zero the rest. */
struct hwt_system_cpus {
	struct hwt_emu_channel *channel; /* borrowed */
	struct hwt_system_names *names;	 /* borrowed */
	struct hwt_emu_machine machine;
	struct hwt_guest_code code;
	HWT_VEC(struct hwt_system_cpu) list;

	/* M-profile's threads that wait in an exception, by their stack pointers. */
	struct hwt_map waiting;
	uint32_t thread_count;
	uint64_t resets;
	struct hwt_arena arena;
};

/* After `machine` has been set up. */
enum hwt_status hwt_system_cpus_start(struct hwt_system_cpus *cpus, size_t count,
				      struct hwt_error *err);
void hwt_system_cpus_fini(struct hwt_system_cpus *cpus);

/* Takes a message about one CPU. */
void hwt_system_cpus_handle(struct hwt_system_cpus *cpus, const struct hwt_emu_message *message,
			    const struct hwt_buffer *payload);

/*
 * To get up to date: read the heads, then handle all the messages that are queued, and
 * then catch up.
 */
void hwt_system_cpus_read_heads(struct hwt_system_cpus *cpus);
void hwt_system_cpus_catch_up(struct hwt_system_cpus *cpus);

/* Saves the trace so far, which goes on unbroken. Not for snapshot mode. */
void hwt_system_cpus_save(struct hwt_system_cpus *cpus);

/* These end the trace of every CPU first. */
void hwt_system_cpus_snapshot(struct hwt_system_cpus *cpus);
void hwt_system_cpus_set_tracing(struct hwt_system_cpus *cpus, bool on);
void hwt_system_cpus_finish(struct hwt_system_cpus *cpus);
