/* Metadata laid out word by word, as perf writes it. */
#include "metadata/metadata.h"
#include "tests/support/unit.h"

#define V3 0x3030303030303030
#define V4 0x4040404040404040
#define ETE 0x5050505050505050
#define HEAD(version, cpus) version, UINT64_C(10) << 32 | (cpus), 0

#define PARSE(etm, error, ...)                                                             \
	hwt_etm_metadata_parse(etm,                                                        \
			       hwt_cursor_over((const uint64_t[]){ __VA_ARGS__ },          \
					       sizeof((const uint64_t[]){ __VA_ARGS__ })), \
			       error)

TEST(version_0_has_fixed_blocks)
{
	struct hwt_etm_metadata etm HWT_CLEANUP(hwt_etm_metadata_fini) = { 0 };

	assert_ok(PARSE(&etm, err, HEAD(0, 2), V3, 0, 1, 0x10, 2, 0x300, V4, 5, 0x840, 0x1a, 11, 12,
			13, 14, 15));
	assert_int_equal(etm.pmu_type, 10);
	assert_string_equal(hwt_etm_kind_name(&etm.cpus.items[0]), "PTM");

	const struct hwt_etm_cpu *cpu = &etm.cpus.items[1];
	assert_int_equal(cpu->cpu, 5);
	assert_int_equal(cpu->config, 0x840);
	assert_int_equal(cpu->trace_id, 0x1a);
	assert_int_equal(cpu->idr8, 14);
	assert_int_equal(cpu->timestamp_source, -1);
}

TEST(later_versions_count_their_parameters)
{
	struct hwt_etm_metadata etm HWT_CLEANUP(hwt_etm_metadata_fini) = { 0 };

	assert_ok(PARSE(&etm, err, HEAD(2, 3), V4, 0, 7, 0, 0x80000010, 0, 0, 0, 0,
			0,					      /* no ts_source */
			V4, 1, 10, 0, 0x12, 0, 0, 0, 0, 0, 1, 77, 78, /* two that are unknown */
			ETE, 2, 9, 0, 0x7f, 0, 0, 0, 0, 0, 0x47705a13, UINT64_MAX));

	const struct hwt_etm_cpu *cpus = etm.cpus.items;
	assert_true(cpus[0].unused && !cpus[1].unused && cpus[2].unused);
	assert_int_equal(cpus[0].trace_id, 0x10);
	assert_int_equal(cpus[0].timestamp_source, -1);
	assert_int_equal(cpus[1].timestamp_source, 1);
	assert_int_equal(cpus[2].devarch, 0x47705a13);
	assert_int_equal(cpus[2].timestamp_source, -1);
}

TEST(bad_metadata_is_named)
{
	struct hwt_etm_metadata etm HWT_CLEANUP(hwt_etm_metadata_fini) = { 0 };
	struct hwt_error error;

	assert_int_equal(PARSE(&etm, &error, HEAD(3, 1)), HWT_ERR_UNSUPPORTED);
	assert_contains(error.message, "version 3");
	assert_int_equal(PARSE(&etm, &error, HEAD(1, 1), V4, 6, UINT64_C(1) << 61, 0),
			 HWT_ERR_CORRUPT);
	assert_contains(error.message, "CPU 6 is cut short");
	assert_int_equal(PARSE(&etm, &error, HEAD(1, 1), 0x6060, 0, 0), HWT_ERR_CORRUPT);
	assert_contains(error.message, "unknown kind");
}

TEST(an_id_index_cannot_claim_more_than_it_holds)
{
	struct hwt_id_index index HWT_CLEANUP(hwt_id_index_fini) = { 0 };
	const uint64_t words[] = { 2, 77, 0, 1, UINT64_MAX };
	struct hwt_error error;

	assert_int_equal(hwt_id_index_parse(&index, hwt_cursor_over(words, sizeof(words)), &error),
			 HWT_ERR_CORRUPT);
	assert_contains(error.message, "claims 2 entries");
}

TEST(ticks_become_nanoseconds)
{
	/*
	 * The clock of the corpus's pt/hello-static, whose zero wraps. Worked out with unbounded
	 * integers.
	 */
	const struct hwt_time_conv x86 = { .shift = 31,
					   .mult = 581029125,
					   .zero = UINT64_C(18444502336406842448) };
	const struct hwt_time_conv wrapped = {
		.mult = 1, .short_counter = true, .cycles = 0x1f0, .mask = 0xff
	};

	assert_int_equal(hwt_ticks_to_ns(&x86, 0x1ebbf31b363210), UINT64_C(98874737671387));
	assert_int_equal(hwt_ticks_to_ns(&wrapped, 0x05), 0x205);
}
