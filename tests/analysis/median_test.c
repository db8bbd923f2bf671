/* The median of calls whose costs are a known sequence, in a scrambled order. */
#include "analysis/median.h"

#include "tests/support/unit.h"

/* Call number i has 1000 + i / `repeats` instructions, and starts at i. */
static struct hwt_slow_call median_of(uint64_t count, uint64_t repeats, size_t *groups)
{
	struct hwt_median median HWT_CLEANUP(hwt_median_fini) = { 0 };
	struct hwt_slow_call found = { 0 };

	for (uint64_t step = 0; step < count; step++) {
		uint64_t i = step * 7919 % count, cost = 1000 + i / repeats;
		const struct hwt_slow_call call = { cost,
						    { .start = i, .cost.instructions = cost } };

		assert_ok(hwt_median_add(&median, &call, err));
	}
	assert_ok(hwt_median_find(&median, &found, err));
	*groups = median.groups.count;
	return found;
}

TEST(the_middle_call_or_the_faster_of_two)
{
	size_t groups;

	assert_int_equal(median_of(2, 1, &groups).slowness, 1000);
	assert_int_equal(median_of(101, 1, &groups).slowness, 1050);
	assert_int_equal(median_of(65536, 1, &groups).slowness, 1000 + 32767);
}

TEST(of_equal_calls_the_first)
{
	size_t groups;

	assert_int_equal(median_of(300, 100, &groups).call.start, 100);
	assert_int_equal(groups, 3);
}

TEST(many_costs_take_bounded_memory)
{
	size_t groups;

	assert_in_range(median_of(500000, 1, &groups).slowness, 251000 - 502, 251000 + 502);
	assert_in_range(groups, 65536, 75000);
}
