/* A set of CPU, process or thread numbers, written as in perf: "0,2-5". A zeroed one is empty. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

struct hwt_id_range {
	int first, last;
};

struct hwt_idset {
	HWT_VEC(struct hwt_id_range) ranges;
};

/* Adds the numbers in `list`. `what` names them in the error message. */
enum hwt_status hwt_idset_parse(struct hwt_idset *set, const char *list, const char *what,
				struct hwt_error *err);

/* Adds one number, which extends the last range if it can. */
enum hwt_status hwt_idset_add(struct hwt_idset *set, int id, struct hwt_error *err);

/* Appends the set as it would be typed. */
void hwt_idset_print(const struct hwt_idset *set, struct hwt_buffer *out);

/* Declares `id`, and runs through the numbers in the order given. `break` does not leave it. */
#define hwt_idset_each(id, set)              \
	hwt_vec_each(range_, &(set)->ranges) \
		for (int64_t(id) = range_->first; (id) <= range_->last; (id)++)

bool hwt_idset_has(const struct hwt_idset *set, int id);

/* A number that was given twice counts twice. */
static inline size_t hwt_idset_count(const struct hwt_idset *set)
{
	size_t count = 0;

	hwt_vec_each(range, &set->ranges)
		count += (size_t)(range->last - range->first) + 1;
	return count;
}

/* Like hwt_idset_has(), but an empty set matches everything, as a selection does. */
static inline bool hwt_idset_admits(const struct hwt_idset *set, int id)
{
	return !set->ranges.count || hwt_idset_has(set, id);
}

void hwt_idset_fini(struct hwt_idset *set);
