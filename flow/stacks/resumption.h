/*
 * The search for the stack that a switch has resumed.
 *
 * A switch shows only where it lands, and many stacks may wait there. So all of those become the
 * candidates of a resumption, and each return that follows rules out the ones that would have
 * returned elsewhere. If the coroutine is suspended again first, it waits as each stack that it may
 * be, and a return after its next resumption decides both.
 */
#pragma once

#include "flow/stacks/suspended.h"

/* These give NULL if memory ran out. The first starts with no candidates. */
struct hwt_resumption *hwt_resume_unknown(struct hwt_suspended *suspended,
					  const struct hwt_landing *landing);
struct hwt_resumption *hwt_resume(struct hwt_suspended *suspended,
				  const struct hwt_landing *landing);

/*
 * Carries on the search of one that was decided while it ran, which may be NULL. `function` is its
 * running frame's.
 */
struct hwt_resumption *hwt_resume_late(struct hwt_suspended *suspended, struct hwt_resumption *old,
				       const struct hwt_function *function);

/* A suspension that came after the tentative resumption may yet be the one that it took up. */
void hwt_resumption_offer(struct hwt_resumption *resumption,
			  const struct hwt_suspension *suspension);

/* The outermost running frame has returned. */
void hwt_resumption_return(struct hwt_suspended_store *store, struct hwt_resumption *resumption,
			   const struct hwt_landing *landing);

/* Whether some candidate's running frame may return to the landing. */
bool hwt_resumption_expects(const struct hwt_resumption *resumption,
			    const struct hwt_landing *landing);

/* How many frames are left by a jump to the landing, if just one candidate has it; else 0. */
size_t hwt_resumption_distance(const struct hwt_resumption *resumption,
			       const struct hwt_landing *landing);

/* Makes that jump. */
void hwt_resumption_unwind(struct hwt_suspended_store *store, struct hwt_resumption *resumption,
			   const struct hwt_landing *landing);

/* Stops waiting. The frames are those that all candidates have, under one of HWT_FRAME_UNKNOWN. */
void hwt_resumption_decide(struct hwt_suspended_store *store, struct hwt_resumption *resumption);

/* Ends the time in which it is tentative. One stack fewer then waits, whichever that is. */
void hwt_resumption_settle(struct hwt_suspended_store *store, struct hwt_resumption *resumption);
