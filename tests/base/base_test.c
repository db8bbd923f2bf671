#include "base/cursor.h"
#include "base/idset.h"
#include "base/json.h"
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
