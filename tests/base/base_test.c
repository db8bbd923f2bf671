#include "base/bucket_index.h"
#include "base/cursor.h"
#include "base/idset.h"
#include "base/json.h"
#include "base/lazy_library.h"
#include "base/map.h"
#include "base/string_map.h"
#include "tests/support/unit.h"

TEST(a_cursor_stays_put_and_remembers_an_overrun)
{
	const uint8_t bytes[] = { 1, 2, 3, 4, 5 };
	struct hwt_cursor c = hwt_cursor_over(bytes, sizeof(bytes));

	assert_int_equal(hwt_cursor_u32(&c), 0x04030201);
	assert_false(c.overrun);
	assert_int_equal(hwt_cursor_u16(&c), 0);
	assert_true(hwt_cursor_split(&c, UINT64_MAX).overrun);
	assert_string_equal(hwt_cursor_string(&c), ""); /* it has no NUL */
	assert_int_equal(hwt_cursor_u8(&c), 5);
	assert_true(c.overrun);
}

TEST(names_cannot_carry_control_characters)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer json HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const char *name = "a\"\\\n\033[2J\xc3\xa9\xc2\x9b\xff\xed\xa0\x80";

	hwt_buffer_name(&text, name);
	assert_string_equal(hwt_buffer_string(&text),
			    "a\"\\\\x0a\\x1b[2J\xc3\xa9\\xc2\\x9b\\xff\\xed\\xa0\\x80");
	hwt_json_quote(&json, name);
	assert_string_equal(
		hwt_buffer_string(&json),
		"\"a\\\"\\\\\\u000a\\u001b[2J\xc3\xa9\\u009b\\ufffd\\ufffd\\ufffd\\ufffd\"");
}

static void write_sample_document(struct hwt_json json)
{
	hwt_json_open_object(&json, NULL);
	hwt_json_open_array(&json, "numbers");
	hwt_json_uint(&json, NULL, 0);
	hwt_json_uint(&json, NULL, UINT64_MAX);
	hwt_json_int(&json, NULL, INT64_MIN);
	hwt_json_thousandths(&json, NULL, 1002);
	hwt_json_id(&json, NULL, HWT_NONE);
	hwt_json_close_array(&json);
	hwt_json_new_line(&json, 2);
	hwt_json_open_object(&json, "empty");
	hwt_json_close_object(&json);
	hwt_json_hex(&json, "low", 0);
	hwt_json_hex(&json, "high", 0xfedcba9876543210);
	hwt_json_string(&json, "name", NULL);
	hwt_json_bool(&json, "last", false);
	hwt_json_new_line(&json, 0);
	hwt_json_close_object(&json);
}

TEST(json_has_its_commas_and_layout)
{
	struct hwt_buffer compact HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer spaced HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	write_sample_document((struct hwt_json){ .out = &compact });
	assert_string_equal(
		hwt_buffer_string(&compact),
		"{\"numbers\":[0,18446744073709551615,-9223372036854775808,1.002,null],\n"
		"  \"empty\":{},\"low\":\"0x0\",\"high\":\"0xfedcba9876543210\",\"name\":null,"
		"\"last\":false\n}");
	write_sample_document((struct hwt_json){ .out = &spaced, .is_spaced = true });
	assert_string_equal(
		hwt_buffer_string(&spaced),
		"{\"numbers\": [0, 18446744073709551615, -9223372036854775808, 1.002, null],\n"
		"  \"empty\": {}, \"low\": \"0x0\", \"high\": \"0xfedcba9876543210\", "
		"\"name\": null, \"last\": false\n}");
}

TEST(json_numbers_agree_with_printf)
{
	struct hwt_buffer ours HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer theirs HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	uint64_t power = 1;

	for (int digits = 1; digits <= 20; digits++, power *= 10) {
		for (uint64_t n = power - 1; n <= power + 1; n++) {
			struct hwt_json json = hwt_json_resume(&ours);

			hwt_json_uint(&json, NULL, n);
			hwt_json_int(&json, NULL, (int64_t)-n);
			hwt_json_hex(&json, NULL, n);
			hwt_json_thousandths(&json, NULL, n);
			hwt_buffer_printf(&theirs,
					  ",%" PRIu64 ",%" PRId64 ",\"0x%" PRIx64 "\",%" PRIu64
					  ".%03" PRIu64,
					  n, (int64_t)-n, n, n / 1000, n % 1000);
		}
	}
	assert_string_equal(hwt_buffer_string(&ours), hwt_buffer_string(&theirs));
}

TEST(a_map_agrees_with_an_array)
{
	struct hwt_map map HWT_CLEANUP(hwt_map_fini) = { 0 };
	static char values[16];
	void *model[64][64] = { { NULL } };
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		uint64_t a = random_below(&seed, 64), b = random_below(&seed, 64);

		assert_ptr_equal(hwt_map_get(&map, a << 40, b), model[a][b]);
		model[a][b] = &values[random_below(&seed, sizeof(values))];
		assert_true(hwt_map_put(&map, a << 40, b, model[a][b]));
	}
}

TEST(a_string_map_copies_its_keys_and_tells_prefixes_apart)
{
	struct hwt_string_map map HWT_CLEANUP(hwt_string_map_fini) = { 0 };
	char key[] = "ab\0cd", values[sizeof(key)];

	for (size_t size = 0; size < sizeof(key); size++)
		assert_true(hwt_string_map_put(&map, hwt_cursor_over(key, size), &values[size]));
	*key = 'x';
	assert_null(hwt_string_map_get(&map, hwt_cursor_over(key, 2)));
	for (size_t size = 0; size < sizeof(key); size++)
		assert_ptr_equal(hwt_string_map_obtain(&map, hwt_cursor_over("ab\0cd", size), 1),
				 &values[size]);
}

TEST(id_lists_are_read_as_in_perf)
{
	static const char *const bad[] = { "", "1,", "a", "3-1", "-1", "1-", "1 2", "99999999999" };
	struct hwt_idset set HWT_CLEANUP(hwt_idset_fini) = { 0 };
	struct hwt_error error;

	assert_ok(hwt_idset_parse(&set, "0,2-4,7", "CPUs", err));
	for (int id = 0; id < 9; id++)
		assert_int_equal(hwt_idset_has(&set, id), "101110010"[id] == '1');
	for (size_t i = 0; i < HWT_COUNT(bad); i++)
		assert_int_equal(hwt_idset_parse(&set, bad[i], "CPUs", &error), HWT_ERR_USAGE);
}

struct keyed {
	uint64_t key, serial;
};

static int by_key(const void *a, const void *b)
{
	return hwt_compare(((const struct keyed *)a)->key, ((const struct keyed *)b)->key);
}

static int by_key_then_serial(const void *a, const void *b)
{
	const struct keyed *x = a, *y = b;

	return x->key != y->key ? by_key(a, b) : hwt_compare(x->serial, y->serial);
}

TEST(a_sort_agrees_with_qsort_and_keeps_equal_items_in_order)
{
	struct keyed ours[200], theirs[HWT_COUNT(ours)];

	for (uint64_t seed = 1, count = 0; count <= HWT_COUNT(ours); count++) {
		for (size_t i = 0; i < count; i++) {
			bool is_in_place = count % 2 && random_below(&seed, 10);

			ours[i] = theirs[i] =
				(struct keyed){ is_in_place ? i / 4 : random_below(&seed, 50), i };
		}
		hwt_sort(ours, count, sizeof(*ours), by_key);
		qsort(theirs, count, sizeof(*theirs), by_key_then_serial);
		assert_memory_equal(ours, theirs, count * sizeof(*ours));
	}
}

struct keyed_list {
	struct keyed *items;
	size_t count;
};

static void check_rank(const struct hwt_bucket_index *index, const struct keyed_list *list,
		       uint64_t limit)
{
	size_t expected = 0;

	hwt_vec_each(item, list)
		expected += item->key <= limit;
	assert_int_equal(hwt_bucket_index_rank(index, list, key, limit), expected);
}

TEST(a_bucket_index_agrees_with_counting_whatever_the_range_of_keys)
{
	struct hwt_bucket_index index HWT_CLEANUP(hwt_bucket_index_fini) = { 0 };
	struct keyed items[40];

	for (uint64_t seed = 1, round = 0; round < 1000; round++) {
		struct keyed_list list = { items, round % HWT_COUNT(items) };

		hwt_vec_each(item, &list)
			item->key = random_below(&seed, 256) << round % 57;
		hwt_vec_sort(&list, by_key);
		hwt_bucket_index_build(&index, &list, key);
		hwt_vec_each(item, &list) {
			check_rank(&index, &list, item->key - 1);
			check_rank(&index, &list, item->key);
		}
		items[list.count++].key = UINT64_MAX;
		check_rank(&index, &list, UINT64_MAX);
	}
}

TEST(a_lazy_library_gives_its_functions_or_names_what_is_missing)
{
	struct {
		double (*floor)(double), (*ceil)(double);
	} math;
	const char *const names[] = { "floor", "ceil", NULL }, *const wrong[] = { "flour", NULL };
	struct hwt_lazy_library whole = { "libm.so.6", names, &math, false };
	struct hwt_lazy_library too_old = { "libm.so.6", wrong, &math, false };
	struct hwt_lazy_library absent = { "libabsent.so.1", names, &math, false };
	struct hwt_error error;

	assert_ok(hwt_lazy_library_load(&whole, err));
	assert_true(math.floor(2.5) == 2 && math.ceil(2.5) == 3);
	assert_int_equal(hwt_lazy_library_load(&too_old, &error), HWT_ERR_SYSTEM);
	assert_contains(error.message, "flour");
	assert_int_equal(hwt_lazy_library_load(&absent, &error), HWT_ERR_SYSTEM);
	assert_contains(error.message, "cannot load libabsent.so.1");
}
