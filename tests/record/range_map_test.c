/* The map of ranges, checked against a model that keeps every address. */
#include "record/emulate/range_map.h"
#include "tests/support/unit.h"

#define ADDRESSES 64
#define VALUES 500

struct value {
	struct hwt_range_value base;
	int times_destroyed;
};

static void count_destruction(void *value)
{
	((struct value *)value)->times_destroyed++;
}

static void expect_model(const struct hwt_range_map *map, struct hwt_range_value *const *model)
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const struct hwt_range *piece = hwt_range_map_find(map, address);

		assert_ptr_equal(piece ? piece->value : NULL, model[address]);
		if (piece) {
			assert_in_range(address, piece->start, piece->end - 1);
			assert_int_equal(((struct value *)piece->value)->times_destroyed, 0);
		}
	}
}

TEST(the_newest_range_wins_and_each_value_is_destroyed_once)
{
	struct hwt_range_value *model[ADDRESSES] = { 0 };
	struct hwt_range_map map = { 0 };
	struct value values[VALUES];
	uint64_t seed = 1;

	for (size_t i = 0; i < VALUES; i++) {
		struct hwt_range range = { .start = random_below(&seed, ADDRESSES) };
		bool only_empties = random_below(&seed, 4) == 0;

		values[i] = (struct value){ { .destroy = count_destruction }, only_empties };
		range.end = range.start + random_below(&seed, ADDRESSES - range.start) / 2;
		range.value = only_empties ? NULL : &values[i].base;
		hwt_range_map_put(&map, range);
		for (uint64_t address = range.start; address < range.end; address++)
			model[address] = range.value;
		expect_model(&map, model);
	}
	hwt_range_map_put(&map, (struct hwt_range){ .end = ADDRESSES });
	for (size_t i = 0; i < VALUES; i++)
		assert_int_equal(values[i].times_destroyed, 1);
}
