/*
 * The emulated machine does what the kernel does in a hardware recording: it schedules threads on
 * virtual CPUs, starts and stops their trace units, and writes the side-band records.
 *
 * It has one clock, which every event advances, so the order of events is never in doubt. The first
 * failure to write is kept in `status`, and nothing is written after it.
 */
#pragma once

#include "record/emulate/encoder.h"
#include "record/emulate/setup.h"
#include "record/recorder.h"

/* An AUX area: a CPU's, or with --per-thread a thread's. */
struct hwt_emu_aux {
	struct hwt_encoder *encoder; /* owned; NULL until first used */
	struct hwt_buffer unsaved;   /* announced in AUX records, but not yet in the file */
	uint64_t saved;		     /* the position of the first of those bytes */
	int idx, cpu, tid;
};

/* Set `pid` and `tid`, and zero the rest. */
struct hwt_emu_task {
	int pid, tid;
	struct hwt_emu_cpu *cpu, *last_cpu;
	struct hwt_encoder *encoder; /* borrowed; NULL unless the thread is in user space */
	struct hwt_emu_aux own_aux;
};

struct hwt_emu_cpu {
	int number;
	struct hwt_emu_task *task; /* NULL if idle */
	uint64_t last_started;
	bool has_announced_id;
	struct hwt_emu_aux aux;
};

struct hwt_emu_machine {
	const struct hwt_emu_setup *setup; /* borrowed */
	struct hwt_recorder *recorder;	   /* borrowed */
	struct hwt_emu_cpu *cpus;
	HWT_VEC(struct hwt_emu_aux) orphans; /* of threads that have ended, awaiting a snapshot */
	int aux_count;
	uint64_t now;
	bool is_off;  /* trace is thrown away */
	bool is_done; /* --trigger has had its last snapshot */
	bool has_traced_since_pause;
	enum hwt_status status;
	struct hwt_error error;
};

enum hwt_status hwt_machine_init(struct hwt_emu_machine *machine, const struct hwt_emu_setup *setup,
				 struct hwt_recorder *recorder, struct hwt_error *err);
void hwt_machine_fini(struct hwt_emu_machine *machine);

/* Moves the clock on to `time`, or by the least step if it is there already. */
void hwt_machine_advance(struct hwt_emu_machine *machine, uint64_t time);

/* Writes a record in the name of `task`, at the current time. */
void hwt_machine_record(struct hwt_emu_machine *machine, const struct hwt_emu_task *task,
			size_t event, struct hwt_record record);

/* The CPU that `task` should get: an idle one if any, or with `migrate` the next in turn. */
struct hwt_emu_cpu *hwt_machine_choose_cpu(struct hwt_emu_machine *machine,
					   const struct hwt_emu_task *task, bool migrate);

/* `cpu` must be idle, and a task must be out of user space to leave one. */
void hwt_machine_switch_in(struct hwt_emu_machine *machine, struct hwt_emu_task *task,
			   struct hwt_emu_cpu *cpu);
void hwt_machine_switch_out(struct hwt_emu_machine *machine, struct hwt_emu_task *task);

/* Into and out of user space. The first leaves `task->encoder` NULL if memory ran out. */
void hwt_machine_enter_user(struct hwt_emu_machine *machine, struct hwt_emu_task *task,
			    uint64_t address);
void hwt_machine_leave_user(struct hwt_emu_machine *machine, struct hwt_emu_task *task,
			    enum hwt_emu_exception_cause how, uint64_t address);

/* Gives the current time to a running task's encoder. */
void hwt_machine_tick(const struct hwt_emu_machine *machine, struct hwt_emu_task *task);

/* Writes an AUX record for what a task that is out of user space has traced since the last. */
void hwt_machine_announce_trace(struct hwt_emu_machine *machine, struct hwt_emu_task *task);

void hwt_machine_mark_pause(struct hwt_emu_machine *machine);

/* Before either of these, all trace must be in AUX records. The second also saves it. */
void hwt_machine_set_tracing(struct hwt_emu_machine *machine, bool on);
void hwt_machine_end_snapshot(struct hwt_emu_machine *machine);

/* Switches the task out for good. */
void hwt_machine_exit_task(struct hwt_emu_machine *machine, struct hwt_emu_task *task);

/* Saves the trace that has been announced: in snapshot mode, the newest of it. */
void hwt_machine_save(struct hwt_emu_machine *machine, struct hwt_emu_aux *aux);
void hwt_machine_save_all(struct hwt_emu_machine *machine); /* but not that of living threads */

static inline void hwt_machine_run_out_of_memory(struct hwt_emu_machine *machine)
{
	if (machine->status == HWT_OK)
		machine->status = hwt_no_memory(&machine->error);
}
