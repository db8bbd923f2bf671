#include "base/idset.h"

#include <ctype.h>
#include <limits.h>

static bool take_number(const char **text, int *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;

	unsigned long value = strtoul(*text, &end, 10);
	*text = end;
	*number = (int)value;
	return value <= INT_MAX;
}

static bool take_range(const char **text, struct hwt_id_range *range)
{
	if (!take_number(text, &range->first))
		return false;
	range->last = range->first;
	if (**text != '-')
		return true;
	++*text;
	return take_number(text, &range->last) && range->last >= range->first;
}

enum hwt_status hwt_idset_parse(struct hwt_idset *set, const char *list, const char *what,
				struct hwt_error *err)
{
	for (const char *at = list;; at++) {
		struct hwt_id_range range;

		if (!take_range(&at, &range) || (*at && *at != ','))
			return hwt_fail(err, HWT_ERR_USAGE,
					"'%s' is not a list of %s such as 0,2-5", list, what);
		HWT_TRY(hwt_vec_add(&set->ranges, range, err));
		if (!*at)
			return HWT_OK;
	}
}

enum hwt_status hwt_idset_add(struct hwt_idset *set, int id, struct hwt_error *err)
{
	struct hwt_id_range *last = hwt_vec_last(&set->ranges);

	if (!last || last->last != id - 1)
		return hwt_vec_add(&set->ranges, ((struct hwt_id_range){ id, id }), err);
	last->last = id;
	return HWT_OK;
}

void hwt_idset_print(const struct hwt_idset *set, struct hwt_buffer *out)
{
	hwt_vec_each(range, &set->ranges) {
		hwt_buffer_printf(out, "%s%d", range == set->ranges.items ? "" : ",", range->first);
		if (range->last > range->first)
			hwt_buffer_printf(out, "-%d", range->last);
	}
}

bool hwt_idset_has(const struct hwt_idset *set, int id)
{
	hwt_vec_each(range, &set->ranges) {
		if (id >= range->first && id <= range->last)
			return true;
	}
	return false;
}

void hwt_idset_fini(struct hwt_idset *set)
{
	hwt_vec_fini(&set->ranges);
}
