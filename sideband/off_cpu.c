#include "sideband/off_cpu.h"

/* Until the list is complete, each switch is an entry: `until` is one of these. */
enum {
	GOES_OUT,
	COMES_IN
};

enum hwt_status hwt_off_cpu_add_record(struct hwt_off_cpu *off_cpu, const struct hwt_record *record,
				       struct hwt_error *err)
{
	struct hwt_off_cpu_span entry = { record->sample.time,
					  record->misc & PERF_RECORD_MISC_SWITCH_OUT ? GOES_OUT
										     : COMES_IN,
					  record->sample.tid };

	if ((record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE) ||
	    entry.tid <= 0 || !entry.from)
		return HWT_OK;
	off_cpu->are_known = true;
	return hwt_vec_add(&off_cpu->list, entry, err);
}

static int by_thread_then_time(const void *a, const void *b)
{
	const struct hwt_off_cpu_span *x = a, *y = b;

	if (x->tid != y->tid)
		return hwt_compare(x->tid, y->tid);
	return x->from != y->from ? hwt_compare(x->from, y->from) : hwt_compare(x->until, y->until);
}

void hwt_off_cpu_complete(struct hwt_off_cpu *off_cpu)
{
	struct hwt_off_cpu_span *entries = off_cpu->list.items;
	size_t kept = 0;

	hwt_vec_sort(&off_cpu->list, by_thread_then_time);
	for (size_t i = 0; i + 1 < off_cpu->list.count; i++) {
		if (entries[i].until == GOES_OUT && entries[i + 1].until == COMES_IN &&
		    entries[i].tid == entries[i + 1].tid)
			entries[kept++] =
				(struct hwt_off_cpu_span){ entries[i].from, entries[i + 1].from,
							   entries[i].tid };
	}
	off_cpu->list.count = kept;
}

void hwt_off_cpu_fini(struct hwt_off_cpu *off_cpu)
{
	hwt_vec_fini(&off_cpu->list);
}

void hwt_off_cpu_of(const struct hwt_off_cpu *off_cpu, int tid, size_t *first, size_t *end)
{
	*first = hwt_vec_rank(&off_cpu->list, tid, (int64_t)tid - 1);
	*end = hwt_vec_rank(&off_cpu->list, tid, tid);
}

uint64_t hwt_off_cpu_next(const struct hwt_off_cpu *off_cpu, int tid, uint64_t time)
{
	size_t first, end;

	hwt_off_cpu_of(off_cpu, tid, &first, &end);
	if (first == end)
		return UINT64_MAX;

	HWT_VEC(struct hwt_off_cpu_span) own = { off_cpu->list.items + first, end - first, 0 };
	size_t passed = hwt_vec_rank(&own, until, time);
	return passed < own.count ? own.items[passed].from : UINT64_MAX;
}
