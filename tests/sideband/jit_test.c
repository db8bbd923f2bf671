/* Generated code: a jitdump, laid out as its specification says, and a perf map. */
#include "tests/support/etm_bytes.h"

#define JIT 0x70000000
#define RUN(address, time) TRACE_ON, AT(address), E, SYSCALL((address) + 12), TIMESTAMP(time)
#define NAMES "--itrace=be -F flags,ip,sym,symoff "

static const uint32_t jumps[] = { A64_B(8), A64_NOP, A64_SVC };
static const uint32_t calls[] = { A64_BL(8), A64_NOP, A64_SVC };

static void put_record_start(struct hwt_buffer *dump, unsigned kind, size_t size, uint64_t time,
			     uint64_t address)
{
	hwt_buffer_u32(dump, kind);
	hwt_buffer_u32(dump, (int64_t)size);
	hwt_buffer_u64(dump, time);
	hwt_buffer_u32(dump, FIXTURE_PID);
	hwt_buffer_u32(dump, FIXTURE_PID);
	hwt_buffer_u64(dump, address);
}

static void put_load(struct hwt_buffer *dump, uint64_t time, uint64_t index, const char *name,
		     const uint32_t code[3])
{
	put_record_start(dump, 0, 56 + strlen(name) + 1 + 12, time, JIT);
	hwt_buffer_u64(dump, JIT);
	hwt_buffer_u64(dump, 12);
	hwt_buffer_u64(dump, index);
	hwt_buffer_put(dump, name, strlen(name) + 1);
	hwt_buffer_put(dump, code, 12);
}

static void write_dump(bool counts_ticks)
{
	struct hwt_buffer dump HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const uint32_t header[] = { 0x4a695444, 1, 40, 183, 0, FIXTURE_PID, 0, 0, counts_ticks, 0 };
	const uint64_t move[] = { JIT, JIT + 0x100, 12, 1 };

	hwt_buffer_put(&dump, header, sizeof(header));
	put_load(&dump, 500, 1, "first", jumps);

	/* Debug information, so that the rest lies beyond what is read when the file is opened. */
	put_record_start(&dump, 2, 32 + 8 * 5000, 500, JIT);
	for (int i = 0; i < 5000; i++)
		hwt_buffer_u64(&dump, 0);
	put_load(&dump, 1500, 2, "second", calls);
	put_record_start(&dump, 1, 64, 2500, JIT + 0x100);
	hwt_buffer_put(&dump, move, sizeof(move));
	fixture_file("jit-100.dump", dump.bytes, dump.size);
}

static void map(uint64_t start, const char *path)
{
	fixture_record((struct hwt_record){ .type = PERF_RECORD_MMAP,
					    .mmap = { start, 4096, .path = path } },
		       0, FIXTURE_PID);
}

static void begin(size_t saved_code)
{
	fixture_shell("rm -f ./*");
	fixture_new(HWT_PROTOCOL_CS_ETM, HWT_ETM_CONFIG_TIMESTAMP);
	fixture_add_cpu(0);
	fixture_begin(jumps, saved_code);
}

static void record_three_runs(void)
{
	begin(0);
	map(JIT, "//anon");
	map(0x9000, "/elsewhere/jit-100.dump");
	fixture_trace((struct fixture_trace){
		BYTES(SYNC, RUN(JIT, 1000), RUN(JIT, 2000), RUN(JIT + 0x100, 3000)),
		.flags = HWT_AUX_FLAG_RAW });
}

TEST(each_function_is_used_from_its_own_time)
{
	record_three_runs();
	write_dump(true);
	fixture_expect_archived(
		"", NAMES "--strict",
		"tr strt 0 [unknown]\njmp 70000000 first+0x0\ntr end syscall 70000008 first+0x8\n"
		"tr strt 0 [unknown]\ncall 70000000 second+0x0\ntr end syscall 70000008 "
		"second+0x8\n"
		"tr strt 0 [unknown]\njmp 70000100 first+0x0\ntr end syscall 70000108 first+0x8\n");
}

TEST(reuse_on_another_clock_is_a_warning)
{
	record_three_runs();
	write_dump(false);
	fixture_run("decode --strict");
	assert_int_equal(fixture.status, 1);
	assert_contains(fixture.err, "reuses addresses");
}

TEST(a_missing_jitdump_is_named)
{
	record_three_runs();
	fixture_run("decode");
	assert_int_equal(fixture.status, 1);
	assert_contains(fixture.err, "/elsewhere/jit-100.dump is missing");
}

static void record_with_map(const char *text)
{
	begin(sizeof(jumps));
	fixture_trace((struct fixture_trace){ BYTES(SYNC, RUN(FIXTURE_CODE, 1000)),
					      .flags = HWT_AUX_FLAG_RAW });
	fixture_file("perf-100.map", text, strlen(text));
}

TEST(a_perf_map_that_reuses_addresses_is_a_warning)
{
	static const char *const maps[] = { "1000 4 old\n1000 10 new\n",
					    "1000 10 new\n1006 4 old\n",
					    "f00 200 old\nf10 4 other\n1000 10 new\n" };

	for (size_t i = 0; i < HWT_COUNT(maps); i++) {
		record_with_map(maps[i]);
		fixture_run("report --symfs . --strict");
		assert_int_equal(fixture.status, 1);
		assert_contains(fixture.err, "perf-100.map reuses addresses");
	}
	fixture_run("archive --symfs . -o reused.tar.zst");
	assert_int_equal(
		fixture_shell("hwtrace report -i reused.tar.zst 2>&1 | grep -q 'reuses addresses'"),
		0);
}

TEST(only_code_that_ran_makes_that_warning)
{
	record_with_map("1000 10 f\n1000 10 f\n2000 8 old\n2004 8 new\n");
	fixture_run("report --symfs . --strict");
	assert_int_equal(fixture.status, 0);
	assert_null(strstr(fixture.err, "perf-100.map"));

	record_with_map("1000 10 f\n1000 10 g\n");
	fixture_run("report --symfs . --strict");
	assert_int_equal(fixture.status, 0);
	assert_contains(fixture.err, "perf-100.map names some functions twice");
}

TEST(a_perf_map_gives_names)
{
	const char text[] =
		"\xef\xbb\xbf"
		"1000 8 LazyCompile:*old name\r\n\r\n0x1000\t0X8  JS:*f a.js:1 \r\n1008 4 g";

	record_with_map(text);
	fixture_expect_archived(
		"--symfs .", NAMES "--strict",
		"tr strt 0 [unknown]\njmp 1000 JS:*f a.js:1+0x0\ntr end syscall 1008 g+0x0\n");
}
