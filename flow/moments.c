#include "flow/moments.h"

static bool is_break(const struct hwt_moment *moment)
{
	return moment->kind == HWT_MOMENT_AWAY || moment->kind == HWT_MOMENT_PAUSE;
}

static enum hwt_status add(struct hwt_moment_queue *queue, const struct hwt_history *history,
			   const struct hwt_selection *selection, bool per_thread,
			   const struct hwt_moment *moment, struct hwt_error *err)
{
	struct hwt_stream stream = { .cpu = moment->cpu };
	struct hwt_origin origin = { .stream = &stream,
				     .task = hwt_history_task(history, moment->tid, moment->stamp),
				     .time = moment->time };
	struct hwt_keyed_moment keyed = { per_thread ? hwt_thread_key(&origin) : 0, *moment };

	if (moment->kind == HWT_MOMENT_PAUSE)
		return hwt_vec_add(&queue->pauses, *moment, err);
	return is_break(moment) || hwt_selection_admits(selection, &origin)
		       ? hwt_vec_add(&queue->list, keyed, err)
		       : HWT_OK;
}

static int by_thread_then_stamp(const void *a, const void *b)
{
	const struct hwt_keyed_moment *x = a, *y = b;

	if (x->thread != y->thread)
		return hwt_compare(x->thread, y->thread);
	return x->moment.stamp != y->moment.stamp
		       ? hwt_compare(x->moment.stamp, y->moment.stamp)
		       : hwt_compare(x->moment.file_offset, y->moment.file_offset);
}

enum hwt_status hwt_moment_queue_init(struct hwt_moment_queue *queue,
				      const struct hwt_recording *recording,
				      const struct hwt_selection *selection, bool per_thread,
				      bool wants_absences, struct hwt_error *err)
{
	const struct hwt_history *history = &recording->history;

	queue->keeps_every_break = wants_absences;
	hwt_vec_each(moment, &recording->moments)
		HWT_TRY(add(queue, history, selection, per_thread, moment, err));
	hwt_vec_each(entry, &history->switches) {
		struct hwt_moment away = { HWT_MOMENT_AWAY, entry->cpu,	 entry->tid,
					   entry->stamp,    entry->time, 0 };

		if ((per_thread || wants_absences) && entry->tid > 0 && entry->cpu != HWT_NONE &&
		    !hwt_idset_admits(&recording->traced_cpus, entry->cpu))
			HWT_TRY(add(queue, history, selection, per_thread, &away, err));
	}
	hwt_vec_sort(&queue->list, by_thread_then_stamp);
	return HWT_OK;
}

void hwt_moment_queue_fini(struct hwt_moment_queue *queue)
{
	hwt_vec_fini(&queue->list);
	hwt_vec_fini(&queue->pauses);
}

void hwt_moment_queue_start(struct hwt_moment_queue *queue, uint64_t thread)
{
	queue->next = thread ? hwt_vec_rank(&queue->list, thread, thread - 1) : 0;
	queue->end = hwt_vec_rank(&queue->list, thread, thread);
	queue->next_pause = 0;
	queue->may_break = false;
}

/* The earliest of both lists, if it is before `stamp`. */
static const struct hwt_moment *pop(struct hwt_moment_queue *queue, uint64_t stamp)
{
	uint64_t own =
		queue->next < queue->end ? queue->list.items[queue->next].moment.stamp : UINT64_MAX;
	uint64_t pause = queue->next_pause < queue->pauses.count
				 ? queue->pauses.items[queue->next_pause].stamp
				 : UINT64_MAX;

	if (hwt_min(own, pause) >= stamp)
		return NULL;
	return own <= pause ? &queue->list.items[queue->next++].moment
			    : &queue->pauses.items[queue->next_pause++];
}

const struct hwt_moment *hwt_moment_queue_take(struct hwt_moment_queue *queue, uint64_t stamp)
{
	const struct hwt_moment *moment;

	do
		moment = pop(queue, stamp);
	while (moment && is_break(moment) && !queue->may_break && !queue->keeps_every_break);
	if (!moment || is_break(moment))
		queue->may_break = !moment;
	return moment;
}

const struct hwt_moment *hwt_moment_queue_take_rest(struct hwt_moment_queue *queue)
{
	queue->may_break = false;
	queue->next_pause = queue->pauses.count;
	return hwt_moment_queue_take(queue, UINT64_MAX);
}
