/*
 * The plugin for qemu-system. It is also preloaded, so that it can stand in for QEMU's log file.
 * Its callbacks get no context of ours, so it keeps its state in globals.
 */
#pragma once

#include "record/emulate/plugin/qemu.h"
#include "record/emulate/system/events.h"

#define LOST_LOG                                                                               \
	"QEMU's log was turned off or moved, as by -trace file=, and hwtrace needs it to see " \
	"exceptions; give the file with -D"

/* The start of QEMU's state of an Arm CPU. The PC in it is right whenever a block begins. */
struct registers {
	uint32_t r[16];
	uint64_t x[32];
	uint64_t pc;
	uint32_t pstate;
};

enum cpu_kind {
	CPU_UNSEEN,  /* its reset was not in our log */
	CPU_AARCH32, /* of A- or R-profile */
	CPU_AARCH64,
	CPU_M_PROFILE,
};

struct cpu {
	_Alignas(64) struct hwt_emu_ring *ring;
	unsigned number;
	uint64_t head, report_at;
	uint64_t reached_last; /* HWT_SYSTEM_REACHED_LAST or 0 */

	const struct registers *registers; /* NULL until it has run */
	const uint64_t *context_id; /* the register just written to CONTEXTIDR_EL1, or NULL */
	/* How far the queue had got. It is the same for CPUs that are reset together. */
	uint64_t reset_at;
	enum cpu_kind kind;
	bool is_running; /* since its last reset */
	bool is_in_aarch32;
};

struct plugin {
	struct hwt_emu_channel *channel; /* NULL if nothing is to be traced */
	struct cpu *cpus;
	unsigned cpu_count;
	bool shows_exceptions, shows_resets; /* the user asked for those items of -d too */
};

extern struct plugin plugin;

/* CPU 0 decides what the machine is. */
static inline bool is_m_profile(void)
{
	return plugin.cpus[0].kind == CPU_M_PROFILE;
}

/* Ends the recording with an error. */
void refuse(const char *reason);

/* Sends a block that QEMU has translated, and returns its number. */
uint32_t send_translation(const struct hwt_system_translation *block);

/* ---- cpu.c: each CPU's ring ---- */

/* The CPU that ran last on this thread; NULL if none has. */
struct cpu *cpu_of_thread(void);

void cpu_send(struct cpu *cpu, enum hwt_system_event kind, uint64_t value, uint64_t address);

/* Sends the new context ID, if the last block wrote one. */
void cpu_send_context_id(struct cpu *cpu);

/* Makes the next block take the slow path, which reports progress. */
static inline void cpu_interrupt(struct cpu *cpu)
{
	cpu->report_at = cpu->head;
}

void cpu_enter_block(unsigned vcpu, uintptr_t translation, const struct registers *registers);

/* QEMU's callbacks. The data of the first is the block's number, and of the last a register's. */
qemu_execution_fn on_block, on_last_instruction, on_wait, on_context_id;
