/*
 * The emulated trace unit of one CPU of a qemu-system guest. It sees only which blocks are entered,
 * so a block's exit is resolved when the next address is known.
 *
 * It writes ETMv4, whose VMID is the generation of code (see code.h), and whose context ID
 * is the thread.
 */
#pragma once

#include "record/emulate/encoder.h"
#include "record/emulate/etm_writer.h"
#include "record/emulate/system/code.h"

struct hwt_system_context {
	uint32_t level, generation, thread;
};

struct hwt_system_unit {
	struct hwt_encoder base; /* only its output and its time */
	struct hwt_etm_writer writer;
	struct hwt_guest_code *code; /* borrowed */
	size_t sync_due_at;	     /* the output size at which the next sync is due */

	struct hwt_system_block *current; /* NULL if the last one has been resolved, at `ip` */
	uint64_t ip;
	HWT_VEC(struct hwt_system_block *) range; /* the blocks before it, since the last atom */
	bool is_current_done;			  /* it has got to its end, and waits there */
	bool is_on;

	/* The level and thread of `pending` wait for the next atom or exception. */
	struct hwt_system_context context, sent, pending;
	bool is_returning;
	bool needs_slow_path; /* hwt_system_unit_enter() cannot take its fast path */

	uint64_t breaks; /* how often execution went on at an address that nothing explains */
};

/* NULL if memory ran out. Call hwt_system_unit_fini() before hwt_encoder_destroy(). */
struct hwt_system_unit *hwt_system_unit_create(struct hwt_guest_code *code, bool is_m_profile);
void hwt_system_unit_fini(struct hwt_system_unit *unit);

void hwt_system_unit_enter_slow(struct hwt_system_unit *unit, struct hwt_system_block *next,
				bool reached_last);

/* The CPU enters a block. `reached_last` is what its ring word says of the one before. */
HWT_INLINE void hwt_system_unit_enter(struct hwt_system_unit *unit, struct hwt_system_block *next,
				      bool reached_last)
{
	const struct hwt_system_block *block = unit->current;

	if (hwt_likely(!unit->needs_slow_path && unit->base.out.size < unit->sync_due_at &&
		       hwt_system_is_visible(next, unit->context.generation))) {
		uint64_t distance = next->start - (block->start + block->size);
		enum hwt_exit exit = block->last.exit;
		bool leaves = next->start - block->start >= block->size || reached_last;
		bool is_explained = hwt_exit_is_direct(exit)
					    ? distance == (uint64_t)block->last.displacement ||
						      (!distance && exit == HWT_EXIT_CONDITIONAL)
					    : hwt_exit_is_indirect(exit);

		if (hwt_likely(leaves && is_explained &&
			       (distance || exit == HWT_EXIT_CONDITIONAL))) {
			hwt_etm_put_atom(&unit->writer, distance);
			if (!hwt_exit_is_direct(exit))
				hwt_etm_put_address(&unit->writer, next->start);
			unit->current = next;
			return;
		}
	}
	hwt_system_unit_enter_slow(unit, next, reached_last);
}

/*
 * The CPU got as far as `state->pc`. A trap is raised inside the block; any other
 * exception, after it.
 */
void hwt_system_unit_reach(struct hwt_system_unit *unit, const struct hwt_system_state *state,
			   bool is_trap);

/* The current block has run, but where it led is not known. So a branch at its end is left out. */
void hwt_system_unit_reach_exit(struct hwt_system_unit *unit);

/* An exception is taken: after hwt_system_unit_reach(), or on M-profile in place of a return. */
void hwt_system_unit_take_exception(struct hwt_system_unit *unit, unsigned type, uint64_t handler,
				    unsigned level);

/* The current block ends in an exception return. */
void hwt_system_unit_return(struct hwt_system_unit *unit, unsigned level);

/* The current block ends in an exception return to code that cannot be traced. */
void hwt_system_unit_leave(struct hwt_system_unit *unit);

void hwt_system_unit_switch_thread(struct hwt_system_unit *unit, uint32_t thread);
void hwt_system_unit_finish_block(struct hwt_system_unit *unit);
void hwt_system_unit_set_time(struct hwt_system_unit *unit, uint64_t ticks);

/* Ends the trace where the CPU is known to be. It starts again, with a sync, when that goes on. */
void hwt_system_unit_stop(struct hwt_system_unit *unit);

/* Stops the trace, and forgets where the CPU is and in which thread. */
void hwt_system_unit_reset(struct hwt_system_unit *unit);

/* The caller is about to take `size` bytes off the front of the output. */
static inline void hwt_system_unit_drain(struct hwt_system_unit *unit, size_t size)
{
	unit->sync_due_at -= hwt_min(size, unit->sync_due_at);
}
