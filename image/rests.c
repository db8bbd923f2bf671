#include "image/rests.h"

/* Until the list is complete, each switch is an entry: `until` is one of these. */
enum {
	GOES_OUT,
	COMES_IN
};

enum hwt_status hwt_rests_add_record(struct hwt_rests *rests, const struct hwt_record *record,
				     struct hwt_error *err)
{
	struct hwt_rest turn = { record->sample.time,
				 record->misc & PERF_RECORD_MISC_SWITCH_OUT ? GOES_OUT : COMES_IN,
				 record->sample.tid };

	if ((record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE) ||
	    turn.tid <= 0 || !turn.from)
		return HWT_OK;
	rests->are_known = true;
	return hwt_vec_add(&rests->list, turn, err);
}

static int by_thread_then_time(const void *a, const void *b)
{
	const struct hwt_rest *x = a, *y = b;

	if (x->tid != y->tid)
		return hwt_compare(x->tid, y->tid);
	return x->from != y->from ? hwt_compare(x->from, y->from) : hwt_compare(x->until, y->until);
}

void hwt_rests_complete(struct hwt_rests *rests)
{
	struct hwt_rest *turns = rests->list.items;
	size_t kept = 0;

	hwt_vec_sort(&rests->list, by_thread_then_time);
	for (size_t i = 0; i + 1 < rests->list.count; i++) {
		if (turns[i].until == GOES_OUT && turns[i + 1].until == COMES_IN &&
		    turns[i].tid == turns[i + 1].tid)
			turns[kept++] =
				(struct hwt_rest){ turns[i].from, turns[i + 1].from, turns[i].tid };
	}
	rests->list.count = kept;
}

void hwt_rests_fini(struct hwt_rests *rests)
{
	hwt_vec_fini(&rests->list);
}

void hwt_rests_of(const struct hwt_rests *rests, int tid, size_t *first, size_t *end)
{
	*first = hwt_vec_rank(&rests->list, tid, (int64_t)tid - 1);
	*end = hwt_vec_rank(&rests->list, tid, tid);
}
