#include "flow/resumes.h"

/* A sample with an aux-action; once the list is complete, only one that ended a pause. */
struct hwt_resume {
	unsigned __int128 key; /* the thread, above the stamp */
	uint64_t paused; /* the stamp of the thread's next pause; UINT64_MAX if there is none */
	uint32_t action;
	int cpu;
};

static unsigned __int128 key_of(int tid, uint64_t stamp)
{
	return (unsigned __int128)(uint32_t)tid << 64 | stamp;
}

static int by_key(const void *a, const void *b)
{
	const struct hwt_resume *x = a, *y = b;

	return (x->key > y->key) - (x->key < y->key);
}

enum hwt_status hwt_resumes_list(struct hwt_resumes *resumes, const struct hwt_recording *recording,
				 struct hwt_error *err)
{
	struct hwt_resume *open = NULL;
	size_t kept = 0;

	hwt_vec_each(sideband_event, &recording->sideband_events) {
		struct hwt_resume sample = { key_of(sideband_event->tid, sideband_event->stamp),
					     UINT64_MAX, sideband_event->aux_action,
					     sideband_event->cpu };

		if (sample.action)
			HWT_TRY(hwt_vec_add(&resumes->list, sample, err));
	}
	hwt_vec_sort(&resumes->list, by_key);
	hwt_vec_each(sample, &resumes->list) {
		if (open && open->key >> 64 != sample->key >> 64)
			open = NULL;
		if (open && sample->action == HWT_AUX_PAUSE) {
			open->paused = (uint64_t)sample->key;
			open = NULL;
		} else if (!open && sample->action == HWT_AUX_RESUME) {
			open = &resumes->list.items[kept++];
			*open = *sample;
		}
	}
	resumes->list.count = kept;
	return HWT_OK;
}

void hwt_resumes_fini(struct hwt_resumes *resumes)
{
	hwt_vec_fini(&resumes->list);
}

/*
 * User code that merely comes back from the kernel, just after a periodic sync point, looks like a
 * start too. With `only_jumps`, code that goes on where it left off does not count.
 */
static bool is_start(const struct hwt_interval_owner *owners, size_t i, bool only_jumps)
{
	const struct hwt_etm_interval *interval = owners[i].interval;

	return (interval->causes & HWT_ETM_AFTER_START) &&
	       !(only_jumps && i && interval->is_user &&
		 owners[i - 1].interval->end == interval->start);
}

static size_t count_starts(const struct hwt_interval_owner *owners, size_t count, bool only_jumps)
{
	size_t starts = 0;

	for (size_t i = 1; i < count; i++)
		starts += is_start(owners, i, only_jumps);
	return starts;
}

static bool is_on(const struct hwt_resume *resume, int cpu)
{
	return resume->cpu == cpu || resume->cpu == HWT_NONE;
}

void hwt_resumes_match(const struct hwt_resumes *resumes, int cpu, uint64_t from, uint64_t until,
		       struct hwt_interval_owner *owners, size_t count)
{
	size_t first = hwt_vec_rank(&resumes->list, key, key_of(owners->tid, from));
	size_t end = hwt_vec_rank(&resumes->list, key, key_of(owners->tid, until)), wanted = 0;

	for (size_t i = first; i < end; i++)
		wanted += is_on(&resumes->list.items[i], cpu);

	/* The first interval follows either a resume, or trace that was collected earlier. */
	bool only_jumps = wanted - count_starts(owners, count, true) <= 1;
	if (!wanted || (!only_jumps && wanted - count_starts(owners, count, false) > 1))
		return;

	uint64_t latest = until;
	for (size_t i = count, last = count; i--;) {
		if (i && !is_start(owners, i, only_jumps))
			continue;
		while (end > first && !is_on(&resumes->list.items[end - 1], cpu))
			end--;

		const struct hwt_resume *resume = end > first ? &resumes->list.items[--end] : NULL;
		const struct hwt_resume *earlier = first ? &resumes->list.items[first - 1] : NULL;

		if (!resume && earlier && earlier->key >> 64 == (uint32_t)owners->tid &&
		    earlier->paused > from)
			resume = earlier;
		latest = resume ? hwt_min(latest, resume->paused) : latest;
		for (; last > i; last--)
			owners[last - 1].until = hwt_max(hwt_min(owners[last - 1].until, latest),
							 owners[last - 1].from);
	}
}
