/*
 * Follows the switches between the stacks of a process: swapcontext, Go's scheduler, and those
 * written by hand. None is known by its name. A switch is a return or jump that follows a load of
 * the stack pointer, or a return that nothing on the stack explains.
 *
 * Those that give a bool give false, and leave the move to the caller, if it is none of theirs.
 */
#pragma once

#include "flow/stacks/move.h"

/* The kernel's stacks belong to its threads, which the side-band tells apart. */
static inline bool hwt_may_switch(const struct hwt_move *m)
{
	return m->thread->process && !m->thread->is_in_guest && m->to->address < HWT_BIT(63) &&
	       !(m->to->image && m->to->image->whole->kind == HWT_IMAGE_KERNEL);
}

/* A branch that follows a load of the stack pointer. It may yet be a longjmp, or an exception. */
bool hwt_switch_after_load(const struct hwt_move *m);

/* A branch to exactly where a suspended stack waits. */
bool hwt_switch_to_waiting(const struct hwt_move *m);

/* A branch to a coroutine that is new, or of which nothing is known. */
void hwt_switch_to_unknown(const struct hwt_move *m);

/* The top frame, whose function loads the stack pointer, is about to make a call. */
void hwt_switch_before_call(const struct hwt_move *m);

/* Whether the stack has only a resumed frame, and that is known to return to such a place. */
bool hwt_switch_is_expected(const struct hwt_move *m);

/* The only frame of a stack that was switched to returns. */
void hwt_switch_return_to_base(const struct hwt_move *m);

/* A jump into a frame of the thread's `base`. */
bool hwt_switch_unwind_to_base(const struct hwt_move *m);
