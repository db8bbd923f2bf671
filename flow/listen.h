/*
 * For consumers whose state carries from segment to segment, such as a call stack. The workers
 * note down events, and one thread hears them all in order, each with its own thread's state.
 */
#pragma once

#include "flow/flow.h"

/* Who an event is about. */
struct hwt_subject {
	struct hwt_origin origin;
	void *state; /* the listener's own for that thread; zeroed at first. A moment may have none
		      */
};

/* Any function may be NULL. */
struct hwt_listener {
	void *context;
	size_t state_size;
	unsigned hw_events; /* the set that is wanted */
	bool wants_absences;
	bool by_function; /* as for a sink */

	enum hwt_status (*run)(void *context, const struct hwt_subject *subject,
			       const struct hwt_run *run, struct hwt_error *err);
	enum hwt_status (*branch)(void *context, const struct hwt_subject *subject,
				  const struct hwt_branch *branch, struct hwt_error *err);
	enum hwt_status (*gap)(void *context, const struct hwt_subject *subject,
			       const struct hwt_gap *gap, struct hwt_error *err);
	enum hwt_status (*hw_event)(void *context, const struct hwt_subject *subject,
				    const struct hwt_hw_event *hw_event, struct hwt_error *err);
	enum hwt_status (*sideband_event)(void *context, const struct hwt_subject *subject,
					  const struct hwt_sideband_event *sideband_event,
					  struct hwt_error *err);

	/* Once for each thread, in the order met, as it was last seen. Not called after a failure.
	 */
	enum hwt_status (*finish)(void *context, const struct hwt_subject *subject,
				  struct hwt_error *err);
	void (*state_fini)(void *context, void *state);
};

/* In place of hwt_flow_run(). */
enum hwt_status hwt_flow_listen(struct hwt_flow *flow, const struct hwt_listener *listener,
				struct hwt_error *err);
