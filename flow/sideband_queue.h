/*
 * Sorts the selected side-band events (samples, triggers and pauses) by time, so that they can be
 * merged with the decoded trace. A break, as the output calls it, is one at which trace may be
 * missing: a pause, or a thread moving to a CPU that is not traced.
 */
#pragma once

#include "decoders/selection.h"
#include "flow/event.h"

struct hwt_keyed_sideband_event {
	uint64_t thread; /* its key; 0 for all when the output is merged by time */
	struct hwt_sideband_event event;
};

/* A zeroed one has none. */
struct hwt_sideband_queue {
	HWT_VEC(struct hwt_keyed_sideband_event) list; /* by thread, then stamp */
	HWT_VEC(struct hwt_sideband_event) pauses;     /* these concern every thread */
	size_t next, end, next_pause;
	bool may_break; /* there has been flow since the last break */
	bool keeps_every_break;
	bool wants_context; /* also list unselected absences of selected threads; set it first */
};

enum hwt_status hwt_sideband_queue_init(struct hwt_sideband_queue *queue,
					const struct hwt_recording *recording,
					const struct hwt_selection *selection, bool per_thread,
					bool wants_absences, struct hwt_error *err);
void hwt_sideband_queue_fini(struct hwt_sideband_queue *queue);

/* The lowest key from `first` on that has a sample or a trigger, but at most `limit`. */
uint64_t hwt_sideband_queue_find_thread(const struct hwt_sideband_queue *queue, uint64_t first,
					uint64_t limit);

/* Starts on the events of one thread, or with 0, of the merged output. */
void hwt_sideband_queue_start(struct hwt_sideband_queue *queue, uint64_t thread);

/*
 * For the merged output: moves on to where the queue would be once flow at `stamp` had been
 * returned.
 */
void hwt_sideband_queue_seek(struct hwt_sideband_queue *queue, uint64_t stamp);

/* The stamp of the next event; UINT64_MAX if there is none. */
uint64_t hwt_sideband_queue_next_stamp(const struct hwt_sideband_queue *queue);

/*
 * The next event that comes before flow at `stamp`; or NULL, and that flow is then taken to follow.
 * Unless absences are wanted, only the first break between two stretches of flow is returned.
 */
const struct hwt_sideband_event *hwt_sideband_queue_take(struct hwt_sideband_queue *queue,
							 uint64_t stamp);

/* The same, after the last of the flow. The recorder's pauses there are left out. */
const struct hwt_sideband_event *
hwt_sideband_queue_take_remaining(struct hwt_sideband_queue *queue);

/* An event belongs to no stream of trace, so this makes one for the origin to point to. */
struct hwt_origin hwt_sideband_origin(const struct hwt_recording *recording,
				      const struct hwt_sideband_event *event,
				      struct hwt_stream *stream);

/* Whether a listed event lies outside the selection, and so only affects call stacks. */
bool hwt_sideband_event_is_context(const struct hwt_sideband_event *event,
				   const struct hwt_origin *origin,
				   const struct hwt_selection *selection);
