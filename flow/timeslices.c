#include "flow/timeslices.h"

#define MOST_SLICES_COMPARED 4096

static int thread_of(const struct hwt_history *history, int tid)
{
	return history->is_seen_from_container && !tid ? HWT_NONE : tid;
}

static enum hwt_status add_slice(struct hwt_timeslices *slices, struct hwt_timeslice slice,
				 struct hwt_error *err)
{
	struct hwt_timeslice *last = hwt_vec_last(&slices->list);

	if (last)
		last->until = hwt_max(slice.from, last->from + 1) - 1;
	return hwt_vec_add(&slices->list, slice, err);
}

enum hwt_status hwt_timeslices_list(struct hwt_timeslices *slices,
				    const struct hwt_recording *recording,
				    const struct hwt_chunk *chunk, uint64_t from, uint64_t until,
				    struct hwt_error *err)
{
	const struct hwt_history *history = &recording->history;
	int cpu = chunk->stream->cpu;
	struct hwt_switches switches = hwt_history_switches(history, cpu, from, until);
	int running = thread_of(history, hwt_history_running(history, cpu, from));
	const struct hwt_switch *before = NULL;

	/* A sink that CPUs share can keep a task's trace after it has left, for a later record. */
	bool spans_starts = chunk->fragment->formatted && recording->fragments.follows_tasks;

	HWT_TRY(add_slice(slices, (struct hwt_timeslice){ from, until, running }, err));
	hwt_vec_each(entry, &switches) {
		bool is_start = entry->kind == HWT_SWITCH_TRACE_START;
		bool is_repeat = entry->kind == HWT_SWITCH_IN &&
				 recording->fragments.follows_tasks && before &&
				 before->kind == HWT_SWITCH_TRACE_START &&
				 before->tid == entry->tid;

		if (is_start && (!spans_starts || !slices->starts))
			slices->list.count = slices->starts = 0;
		slices->starts += is_start;
		before = entry;
		if (entry->kind != HWT_SWITCH_OUT && !is_repeat)
			HWT_TRY(add_slice(slices,
					  (struct hwt_timeslice){ entry->stamp, until,
								  thread_of(history, entry->tid) },
					  err));
	}
	return HWT_OK;
}

void hwt_timeslices_fini(struct hwt_timeslices *slices)
{
	hwt_vec_fini(&slices->list);
}

int hwt_timeslices_thread(const struct hwt_timeslices *slices, uint64_t from, uint64_t until)
{
	size_t first = hwt_max(hwt_vec_rank(&slices->list, from, from), 1) - 1;
	size_t end = hwt_vec_rank(&slices->list, from, until);

	if (end <= first || end - first > MOST_SLICES_COMPARED)
		return HWT_NONE;
	for (size_t i = first + 1; i < end; i++) {
		if (slices->list.items[i].tid != slices->list.items[first].tid)
			return HWT_NONE;
	}
	return slices->list.items[first].tid;
}

/* What the trace shows of the boundaries between slices. */
struct count {
	unsigned boundary; /* the causes that count as a boundary */
	size_t boundaries;
	/* The first and last interval after a loss; `count` and 0 if none. */
	size_t first_loss, last_loss;
};

static bool is_boundary(const struct count *c, const struct hwt_interval_owner *owners, size_t i)
{
	return owners[i].interval->causes & (i ? c->boundary : HWT_ETM_AFTER_SWITCH);
}

/*
 * Returns whether the trace can be trusted to show every switch. Filters and pauses hide switches;
 * they show as a Trace On that no loss or start explains.
 */
static bool count_boundaries(struct count *c, const struct hwt_interval_owner *owners, size_t count)
{
	bool is_continuous = true, has_switch = false;

	c->first_loss = count;
	for (size_t i = 0; i < count; i++) {
		unsigned causes = owners[i].interval->causes;

		c->boundaries += is_boundary(c, owners, i);
		has_switch |= causes & HWT_ETM_AFTER_SWITCH;
		if (causes & HWT_ETM_AFTER_LOSS) {
			c->first_loss = hwt_min(c->first_loss, i);
			c->last_loss = i;
		} else if (i && (causes & ~c->boundary)) {
			is_continuous = false;
		}
	}
	return is_continuous && has_switch;
}

void hwt_timeslices_match(const struct hwt_timeslices *slices,
			  const struct hwt_recording *recording, const struct hwt_chunk *chunk,
			  bool sees_switches, struct hwt_interval_owner *owners, size_t count)
{
	const struct hwt_fragment *fragment = chunk->fragment;
	bool counts_starts = recording->fragments.follows_tasks && !recording->metadata.user_only &&
			     !recording->has_aux_action;
	struct count c = { .boundary = HWT_ETM_AFTER_SWITCH |
				       (counts_starts ? HWT_ETM_AFTER_START : 0) };
	bool sees_all = count_boundaries(&c, owners, count) && sees_switches &&
			!recording->has_aux_action && !recording->fragments.has_lost_records;

	if (c.boundaries >= slices->list.count)
		return; /* records were lost */

	/* Another CPU may have collected the trace some time after this one stopped. */
	size_t unseen = slices->list.count - 1 - c.boundaries, passed = 0;
	bool has_start = sees_all && !fragment->loss_before && !fragment->starts_anywhere;
	bool has_end = sees_all && !fragment->loss_after && fragment->cpu == chunk->stream->cpu;

	if (has_start && has_end && c.first_loss == count)
		has_start = has_end = false; /* a switch was missed, and no loss says where */
	for (size_t i = 0; i < count; i++) {
		struct hwt_interval_owner *owner = &owners[i];

		passed += is_boundary(&c, owners, i);
		owner->from =
			slices->list.items[passed + (has_end && i >= c.last_loss ? unseen : 0)]
				.from;
		owner->until =
			slices->list.items[passed + (has_start && i < c.first_loss ? 0 : unseen)]
				.until;
	}
}
