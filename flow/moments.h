/* Gives the moments of a recording their places in the ordered output. */
#pragma once

#include "decoders/walker.h"
#include "input/recording.h"

struct hwt_keyed_moment {
	uint64_t thread; /* its key; 0 for all when the output is merged by time */
	struct hwt_moment moment;
};

/* A zeroed one has none. */
struct hwt_moment_queue {
	HWT_VEC(struct hwt_keyed_moment) list; /* by thread, then stamp */
	HWT_VEC(struct hwt_moment) pauses;     /* these concern every thread */
	size_t next, end, next_pause;
	bool may_break; /* there has been flow since the last break */
	bool keeps_every_break;
};

enum hwt_status hwt_moment_queue_init(struct hwt_moment_queue *queue,
				      const struct hwt_recording *recording,
				      const struct hwt_selection *selection, bool per_thread,
				      bool wants_absences, struct hwt_error *err);
void hwt_moment_queue_fini(struct hwt_moment_queue *queue);

/* Starts on the moments of one thread, or with 0, of the merged output. */
void hwt_moment_queue_start(struct hwt_moment_queue *queue, uint64_t thread);

static inline bool hwt_moment_queue_is_empty(const struct hwt_moment_queue *queue)
{
	return queue->next == queue->end && queue->next_pause == queue->pauses.count;
}

/*
 * The next moment that comes before flow at `stamp`; or NULL, and that flow is then taken to
 * follow. A break lies between two stretches of flow, and several together count as one.
 */
const struct hwt_moment *hwt_moment_queue_take(struct hwt_moment_queue *queue, uint64_t stamp);

/* The same, after the last of the flow. */
const struct hwt_moment *hwt_moment_queue_take_rest(struct hwt_moment_queue *queue);
