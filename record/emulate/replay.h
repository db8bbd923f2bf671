/*
 * Replays a thread's ring through its trace unit. The ring only says which blocks were entered, so
 * a block's exit is known only when the next block comes; until then, the block has not run as far
 * as the trace goes, and the thread can be interrupted before it.
 */
#pragma once

#include "record/emulate/machine.h"

struct hwt_emu_thread {
	struct hwt_emu_task task; /* first, so that a CPU's task leads back here */
	struct hwt_emu_ring *ring;
	const struct hwt_emu_block *current; /* never NULL while in user space */
	int64_t quantum;		     /* instructions until the next forced switch */
	bool must_migrate;
	bool is_bystander;	   /* it dies only because its process does */
	struct hwt_output answers; /* its fd is owned; unused if its name is NULL */
};

struct hwt_emu_replay {
	struct hwt_emu_machine machine;
	HWT_VEC(const struct hwt_emu_block *) blocks; /* by number */
	struct hwt_arena block_arena;
	struct hwt_emu_thread *threads[HWT_EMU_RINGS]; /* owned by guests.c; by ring */
	int64_t switch_every;			       /* instructions */
};

/* NULL if memory ran out. */
struct hwt_emu_block *hwt_replay_define_block(struct hwt_emu_replay *replay, uint64_t number,
					      const struct hwt_buffer *definition);

/* Replays the ring up to `position`, which the thread had reached at `time`. */
void hwt_replay_until(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread,
		      uint64_t position, uint64_t time);

/* The current block has ended in a system call. */
void hwt_replay_syscall(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread);

/*
 * The current block has led to `address`, whose code is new. This is traced as a page fault, so
 * that the code can be recorded before the trace goes on.
 */
void hwt_replay_new_code(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread,
			 uint64_t word, uint64_t address);

/* Takes the thread out of user space. It will resume where it was. */
void hwt_replay_interrupt(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread);

/*
 * The thread faulted at `pc`. If the current block ran to its end, that is where it led, which the
 * ring cannot show since no block starts there.
 */
void hwt_replay_fault(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread, uint64_t pc);

/* The thread was killed: replays the rest, up to the instruction that did not finish. */
void hwt_replay_death(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread);

/* Saves the trace of all threads that are not in user space. */
void hwt_replay_save(struct hwt_emu_replay *replay);

/* These interrupt every thread first. */
void hwt_replay_snapshot(struct hwt_emu_replay *replay);
void hwt_replay_set_tracing(struct hwt_emu_replay *replay, bool on);
void hwt_replay_untraced(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread);

void hwt_replay_fini(struct hwt_emu_replay *replay);
