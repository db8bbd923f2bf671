#include "flow/sideband_queue.h"

struct hwt_origin hwt_sideband_origin(const struct hwt_recording *recording,
				      const struct hwt_sideband_event *event,
				      struct hwt_stream *stream)
{
	*stream = (struct hwt_stream){ .cpu = event->cpu, .tid = HWT_NONE, .trace_id = HWT_NONE };
	return (struct hwt_origin){
		.stream = stream,
		.task = hwt_history_task(&recording->history, event->tid, event->stamp),
		.time = event->time,
		.stamp = event->stamp,
	};
}

bool hwt_sideband_event_is_context(const struct hwt_sideband_event *event,
				   const struct hwt_origin *origin,
				   const struct hwt_selection *selection)
{
	/* These concern no traced CPU in particular, so only their time counts. */
	if (event->kind == HWT_SIDEBAND_PAUSE || hwt_sideband_event_is_of_switch(event))
		return selection->by_time &&
		       (event->time < selection->from || event->time > selection->until);
	return !hwt_selection_admits(selection, origin);
}

static enum hwt_status add(struct hwt_sideband_queue *queue, const struct hwt_recording *recording,
			   const struct hwt_selection *selection, bool per_thread,
			   const struct hwt_sideband_event *event, struct hwt_error *err)
{
	struct hwt_stream stream;
	struct hwt_origin origin = hwt_sideband_origin(recording, event, &stream);
	struct hwt_keyed_sideband_event keyed = { per_thread ? hwt_thread_key(&origin) : 0,
						  *event };

	if (event->kind == HWT_SIDEBAND_PAUSE)
		return hwt_vec_add(&queue->pauses, *event, err);

	bool is_context = queue->wants_context && event->kind == HWT_SIDEBAND_UNTRACED &&
			  hwt_selection_admits_thread(selection, &origin);
	return is_context || hwt_sideband_event_is_of_switch(event) ||
			       hwt_selection_admits(selection, &origin)
		       ? hwt_vec_add(&queue->list, keyed, err)
		       : HWT_OK;
}

static int by_stamp(const void *a, const void *b)
{
	const struct hwt_sideband_event *x = a, *y = b;

	return x->stamp != y->stamp ? hwt_compare(x->stamp, y->stamp)
				    : hwt_compare(x->file_offset, y->file_offset);
}

static int by_thread_then_stamp(const void *a, const void *b)
{
	const struct hwt_keyed_sideband_event *x = a, *y = b;

	return x->thread != y->thread ? hwt_compare(x->thread, y->thread)
				      : by_stamp(&x->event, &y->event);
}

/* What the events that pause and resume the trace have done so far. */
struct pausing {
	HWT_VEC(struct hwt_keyed_sideband_event) actions; /* their samples, in order */
	struct hwt_map latest; /* by CPU, and if the trace follows tasks, by thread */
};

static void pausing_fini(struct pausing *p)
{
	hwt_vec_fini(&p->actions);
	hwt_map_fini(&p->latest);
}

static uint64_t owner_of(const struct hwt_recording *recording, int tid)
{
	return recording->fragments.follows_tasks ? (uint32_t)tid : 0;
}

/* Each CPU's buffer is paused on its own, so moving to a paused CPU is a break too. */
static enum hwt_status add_paused_cpus(struct hwt_sideband_queue *queue,
				       const struct hwt_recording *recording,
				       const struct hwt_selection *selection, bool per_thread,
				       struct hwt_error *err)
{
	struct pausing p HWT_CLEANUP(pausing_fini) = { 0 };
	bool starts_paused = hwt_attr_aux_action(&recording->metadata.trace_event->attr);
	size_t next = 0;

	hwt_vec_each(event, &recording->sideband_events) {
		if (event->aux_action)
			HWT_TRY(hwt_vec_add(&p.actions,
					    ((struct hwt_keyed_sideband_event){ 0, *event }), err));
	}
	hwt_vec_sort(&p.actions, by_thread_then_stamp);
	hwt_vec_each(entry, &recording->history.switches) {
		for (; next < p.actions.count && p.actions.items[next].event.stamp < entry->stamp;
		     next++) {
			struct hwt_sideband_event *action = &p.actions.items[next].event;

			if (!hwt_map_put(&p.latest, (uint32_t)action->cpu,
					 owner_of(recording, action->tid), action))
				return hwt_no_memory(err);
		}

		const struct hwt_sideband_event *latest = hwt_map_get(
			&p.latest, (uint32_t)entry->cpu, owner_of(recording, entry->tid));
		struct hwt_sideband_event away = { HWT_SIDEBAND_UNTRACED, entry->cpu,  entry->tid,
						   entry->stamp,	  entry->time, 0,
						   HWT_AUX_PAUSE };

		if (entry->kind == HWT_SWITCH_IN && entry->tid != HWT_NONE &&
		    hwt_idset_has(&recording->traced_cpus, entry->cpu) &&
		    (latest ? latest->aux_action == HWT_AUX_PAUSE : starts_paused))
			HWT_TRY(add(queue, recording, selection, per_thread, &away, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_sideband_queue_init(struct hwt_sideband_queue *queue,
					const struct hwt_recording *recording,
					const struct hwt_selection *selection, bool per_thread,
					bool wants_absences, struct hwt_error *err)
{
	queue->keeps_every_break = wants_absences;
	hwt_vec_each(event, &recording->sideband_events) {
		struct hwt_sideband_event pause = *event;

		HWT_TRY(add(queue, recording, selection, per_thread, event, err));
		pause.kind = HWT_SIDEBAND_UNTRACED;
		pause.file_offset++; /* so that it follows its sample */
		if (event->aux_action == HWT_AUX_PAUSE)
			HWT_TRY(add(queue, recording, selection, per_thread, &pause, err));
	}
	if (recording->has_aux_action && recording->metadata.trace_event &&
	    (per_thread || wants_absences))
		HWT_TRY(add_paused_cpus(queue, recording, selection, per_thread, err));
	hwt_vec_each(entry, &recording->history.switches) {
		struct hwt_sideband_event away = {
			HWT_SIDEBAND_UNTRACED, entry->cpu, entry->tid, entry->stamp,
			entry->time,	       0,	   0
		};

		if ((per_thread || wants_absences) && entry->tid > 0 && entry->cpu != HWT_NONE &&
		    !hwt_idset_admits(&recording->traced_cpus, entry->cpu))
			HWT_TRY(add(queue, recording, selection, per_thread, &away, err));
	}
	hwt_vec_sort(&queue->list, by_thread_then_stamp);
	hwt_vec_sort(&queue->pauses, by_stamp);
	return HWT_OK;
}

void hwt_sideband_queue_fini(struct hwt_sideband_queue *queue)
{
	hwt_vec_fini(&queue->list);
	hwt_vec_fini(&queue->pauses);
}

uint64_t hwt_sideband_queue_find_thread(const struct hwt_sideband_queue *queue, uint64_t first,
					uint64_t limit)
{
	for (size_t i = first ? hwt_vec_rank(&queue->list, thread, first - 1) : 0;
	     i < queue->list.count && queue->list.items[i].thread < limit; i++) {
		if (queue->list.items[i].event.kind != HWT_SIDEBAND_UNTRACED)
			return queue->list.items[i].thread;
	}
	return limit;
}

void hwt_sideband_queue_start(struct hwt_sideband_queue *queue, uint64_t thread)
{
	queue->next = thread ? hwt_vec_rank(&queue->list, thread, thread - 1) : 0;
	queue->end = hwt_vec_rank(&queue->list, thread, thread);
	queue->next_pause = 0;
	queue->may_break = false;
}

void hwt_sideband_queue_seek(struct hwt_sideband_queue *queue, uint64_t stamp)
{
	queue->next = stamp ? hwt_vec_rank(&queue->list, event.stamp, stamp - 1) : 0;
	queue->next_pause = stamp ? hwt_vec_rank(&queue->pauses, stamp, stamp - 1) : 0;
	queue->may_break = true;
}

static uint64_t next_listed_stamp(const struct hwt_sideband_queue *queue)
{
	return queue->next < queue->end ? queue->list.items[queue->next].event.stamp : UINT64_MAX;
}

uint64_t hwt_sideband_queue_next_stamp(const struct hwt_sideband_queue *queue)
{
	return hwt_min(next_listed_stamp(queue),
		       queue->next_pause < queue->pauses.count
			       ? queue->pauses.items[queue->next_pause].stamp
			       : UINT64_MAX);
}

/* The earliest of both lists, if it is before `stamp`. */
static const struct hwt_sideband_event *pop(struct hwt_sideband_queue *queue, uint64_t stamp)
{
	uint64_t next = hwt_sideband_queue_next_stamp(queue);

	if (next >= stamp)
		return NULL;
	return next == next_listed_stamp(queue) ? &queue->list.items[queue->next++].event
						: &queue->pauses.items[queue->next_pause++];
}

const struct hwt_sideband_event *hwt_sideband_queue_take(struct hwt_sideband_queue *queue,
							 uint64_t stamp)
{
	const struct hwt_sideband_event *event;

	do
		event = pop(queue, stamp);
	while (event && hwt_sideband_event_is_break(event) && !queue->may_break &&
	       !queue->keeps_every_break);
	if (!event || hwt_sideband_event_is_break(event))
		queue->may_break = !event;
	return event;
}

const struct hwt_sideband_event *hwt_sideband_queue_take_remaining(struct hwt_sideband_queue *queue)
{
	queue->may_break = false;
	queue->next_pause = queue->pauses.count;
	return hwt_sideband_queue_take(queue, UINT64_MAX);
}
