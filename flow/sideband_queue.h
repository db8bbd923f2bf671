/* Gives the moments of a recording their places in the ordered output. */
#pragma once

#include "decoders/walker.h"
#include "input/recording.h"

struct hwt_keyed_sideband_event {
	uint64_t thread; /* its key; 0 for all when the output is merged by time */
	struct hwt_sideband_event sideband_event;
};

/* A zeroed one has none. */
struct hwt_sideband_queue {
	HWT_VEC(struct hwt_keyed_sideband_event) list; /* by thread, then stamp */
	HWT_VEC(struct hwt_sideband_event) pauses;     /* these concern every thread */
	size_t next, end, next_pause;
	bool may_break; /* there has been flow since the last break */
	bool keeps_every_break;
};

enum hwt_status hwt_sideband_queue_init(struct hwt_sideband_queue *queue,
					const struct hwt_recording *recording,
					const struct hwt_selection *selection, bool per_thread,
					bool wants_absences, struct hwt_error *err);
void hwt_sideband_queue_fini(struct hwt_sideband_queue *queue);

/* Starts on the moments of one thread, or with 0, of the merged output. */
void hwt_sideband_queue_start(struct hwt_sideband_queue *queue, uint64_t thread);

/* The stamp of the next event; UINT64_MAX if there is none. */
uint64_t hwt_sideband_queue_next_stamp(const struct hwt_sideband_queue *queue);

/*
 * The next moment that comes before flow at `stamp`; or NULL, and that flow is then taken to
 * follow. A break lies between two stretches of flow, and several together count as one.
 */
const struct hwt_sideband_event *hwt_sideband_queue_take(struct hwt_sideband_queue *queue,
							 uint64_t stamp);

/* The same, after the last of the flow. */
const struct hwt_sideband_event *hwt_sideband_queue_take_rest(struct hwt_sideband_queue *queue);
