/* What a counts file remembers of the pauses, filters and untraced CPUs of its recording. */
#include <limits.h>
#include <stdio.h>

#include "tests/support/pt_words.h"

#define SKIPPED 77
#define PARTIAL "zero means only \"not seen\""

/* The program is `nop; syscall`, which is at offset 0x1000 of its file. CPU 0 is traced. */
static void begin(const char *filter, uint32_t aux_action)
{
	static const char source[] = ".globl _start\n.type _start, @function\n_start: nop\n"
				     "syscall\n.size _start, . - _start\n";
	static char path[PATH_MAX], filter_text[PATH_MAX + 64];

	fixture_new(HWT_PROTOCOL_INTEL_PT, 0);
	fixture_file("program.s", source, strlen(source));
	if (fixture_shell("command -v x86_64-linux-gnu-gcc >/dev/null")) {
		puts("skipped: x86_64-linux-gnu-gcc is not installed");
		exit(SKIPPED);
	}
	assert_int_equal(fixture_shell("x86_64-linux-gnu-gcc -g -nostdlib -static "
				       "-Wl,-Ttext=0x401000 program.s -o perf.data.program"),
			 0);
	snprintf(filter_text, sizeof(filter_text), "%s.program", fixture_path());
	assert_non_null(realpath(filter_text, path));
	snprintf(filter_text, sizeof(filter_text), "filter %s@%s", filter ? filter : "", path);
	fixture.metadata.pt.filter = filter ? filter_text : NULL;
	hwt_attr_set_aux_action(&fixture.events[FIXTURE_TRACE_EVENT].attr, aux_action);
	assert_true(hwt_vec_push(&fixture.metadata.id_index.entries,
				 (struct hwt_id_entry){ .id = 1, .cpu = 0, .tid = HWT_NONE }));
	fixture_begin(NULL, 0);
	fixture_record((struct hwt_record){ .type = PERF_RECORD_MMAP,
					    .mmap = { 0x401000, 0x1000, 0x1000, .path = path } },
		       0, FIXTURE_PID);
}

static void run_once(void)
{
	pt_add_trace(PT_START "pge=401000 pgd", (struct fixture_trace){ .per_thread = true });
}

static void expect_coverage(bool is_partial)
{
	static const char *const commands[] = { "export --format lcov --strict -o -",
						"export --format lcov --strict -o - -i counts" };

	fixture_run("export --format counts -o counts");
	assert_int_equal(fixture.status, 0);
	for (size_t i = 0; i < HWT_COUNT(commands); i++) {
		assert_contains(fixture_run(commands[i]), "DA:3,");
		assert_int_equal(fixture.status, is_partial);
		assert_int_equal(strstr(fixture.err, PARTIAL) != NULL, is_partial);
	}
}

TEST(the_recorders_pauses_are_counted_and_summed)
{
	begin(NULL, 0);
	for (int i = 0; i < 3; i++) {
		if (i)
			fixture_record((struct hwt_record){ .type = HWT_RECORD_PAUSE }, 0,
				       FIXTURE_PID);
		run_once();
	}
	expect_coverage(true);
	assert_contains(fixture_run("report --format json -i counts"), "\"pauses\": 2,");
	assert_contains(fixture.err, "paused the trace 2 times");
	fixture_run("export --format counts -i counts -i perf.data -i counts -o sum");
	assert_contains(fixture_run("report -i sum"), "pauses        6\n");
}

/* The second PSB falls between the two instructions of the one range. */
TEST(shards_count_a_pause_and_a_range_across_a_cut_once)
{
	begin(NULL, 0);
	for (int i = 0; i < 2; i++) {
		pt_add_trace(PT_START "pge=401000 psb mode=64 fup=401001 psbend pgd",
			     (struct fixture_trace){ .per_thread = true });
		fixture_record((struct hwt_record){ .type = HWT_RECORD_PAUSE }, 0, FIXTURE_PID);
	}
	fixture_run("export --format counts -o whole");
	assert_int_equal(fixture_shell("for k in 0 1 2 3 4 5 6 7; do echo shard.$k; done >list"),
			 0);
	for (int k = 0; k < 8; k++) {
		char command[80];

		snprintf(command, sizeof(command),
			 "export --format counts --shard %d/8 -o shard.%d", k, k);
		fixture_run(command);
	}
	fixture_run("export --format counts -i @list -o sum");
	assert_int_equal(fixture_shell("cmp sum whole"), 0);
	assert_contains(
		fixture_run("export --format autofdo --binary perf.data.program -o - -i sum"),
		"1\n1000-1001:2\n");
}

TEST(pauses_by_events_are_remembered)
{
	begin(NULL, HWT_AUX_START_PAUSED);
	run_once();
	expect_coverage(true);
	fixture_run("report -i counts");
	assert_contains(fixture.err, "(aux-action)");
}

TEST(time_on_an_untraced_cpu_makes_coverage_partial)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		begin(NULL, 0);
		fixture_record((struct hwt_record){ .type = PERF_RECORD_SWITCH }, cpu, FIXTURE_PID);
		run_once();
		expect_coverage(cpu != 0);
	}
}

TEST(a_filter_makes_coverage_partial_unless_it_admits_the_whole_file)
{
	begin("0x1000/0x2", 0);
	run_once();
	expect_coverage(true);
	begin("0x1000/0x3", 0);
	run_once();
	expect_coverage(false);
}
