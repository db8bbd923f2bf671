#include "base/numbers.h"

#include <inttypes.h>
#include <stdio.h>

struct hwt_grouped hwt_group_digits(uint64_t number)
{
	struct hwt_grouped grouped = { { 0 } };
	char digits[24], *to = grouped.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, number);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	return grouped;
}

struct hwt_grouped hwt_duration(uint64_t nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct hwt_grouped duration;
	double value = (double)nanoseconds;
	size_t unit = 0;

	for (; value >= 1000 && unit + 1 < HWT_COUNT(units); unit++)
		value /= 1000;
	snprintf(duration.text, sizeof(duration.text), "%.*f %s",
		 !unit || value >= 100 ? 0
		 : value >= 10	       ? 1
				       : 2,
		 value, units[unit]);
	return duration;
}
