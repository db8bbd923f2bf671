#include "analysis/median.h"

#define MOST_EXACT_GROUPS 65536
#define BITS_KEPT 10

struct group {
	struct hwt_slow_call first;
	uint64_t calls;
};

struct groups {
	const struct group **items;
	size_t count, capacity;
};

static void groups_fini(struct groups *groups)
{
	hwt_vec_fini(groups);
}

void hwt_median_fini(struct hwt_median *median)
{
	hwt_map_fini(&median->groups);
	hwt_arena_fini(&median->arena);
}

static uint64_t rounded(uint64_t value)
{
	int dropped = 64 - __builtin_clzll(value | 1) - BITS_KEPT;

	return dropped > 0 ? value >> dropped << dropped : value;
}

static bool starts_earlier(const struct hwt_measured_call *a, const struct hwt_measured_call *b)
{
	if (a->start != b->start)
		return a->start < b->start;
	return a->task.tid != b->task.tid ? a->task.tid < b->task.tid
					  : a->first_instruction < b->first_instruction;
}

enum hwt_status hwt_median_add(struct hwt_median *median, const struct hwt_slow_call *call,
			       struct hwt_error *err)
{
	bool is_full = median->groups.count >= MOST_EXACT_GROUPS;
	struct group *group =
		hwt_map_obtain(&median->groups, is_full ? rounded(call->slowness) : call->slowness,
			       is_full ? UINT64_MAX : call->call.cost.instructions, &median->arena,
			       sizeof(*group));

	if (!group)
		return hwt_no_memory(err);
	if (!group->calls++ || starts_earlier(&call->call, &group->first.call))
		group->first = *call;
	median->calls++;
	return HWT_OK;
}

static int fastest_first(const void *a, const void *b)
{
	const struct hwt_slow_call *x = &(*(const struct group *const *)a)->first,
				   *y = &(*(const struct group *const *)b)->first;

	return x->slowness != y->slowness
		       ? hwt_compare(x->slowness, y->slowness)
		       : hwt_compare(x->call.cost.instructions, y->call.cost.instructions);
}

enum hwt_status hwt_median_find(const struct hwt_median *median, struct hwt_slow_call *found,
				struct hwt_error *err)
{
	struct groups groups HWT_CLEANUP(groups_fini) = { 0 };
	uint64_t passed = 0;

	hwt_map_each(entry, &median->groups)
		HWT_TRY(hwt_vec_add(&groups, entry->value, err));
	hwt_vec_sort(&groups, fastest_first);
	hwt_vec_each(group, &groups) {
		*found = (*group)->first;
		passed += (*group)->calls;
		if (2 * passed >= median->calls)
			break;
	}
	return HWT_OK;
}
