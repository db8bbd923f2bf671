/* The order of the output: by time across CPUs, or thread by thread. */
#include "tests/support/etm_bytes.h"

#define RUN(tid, time) TRACE_ON, AT_LEVEL(0x1000, 0, tid), SYSCALL(0x1004), TIMESTAMP(time)
#define ON_CPU(number, ...)                                                                        \
	fixture_trace((struct fixture_trace){ BYTES(SYNC, __VA_ARGS__), .flags = HWT_AUX_FLAG_RAW, \
					      .cpu = (number), .cpu_wide = true })
#define STARTS "--itrace=re --ns -F tid,cpu,time"

static const uint32_t code[] = { A64_SVC };

static void prepare(void)
{
	fixture_new(HWT_PROTOCOL_CS_ETM, HWT_ETM_CONFIG_TIMESTAMP);
	fixture_add_cpu(0);
	fixture_add_cpu(1);
}

static void begin(void)
{
	fixture_begin(code, sizeof(code));
	fixture_record((struct hwt_record){ .type = PERF_RECORD_FORK,
					    .parent = { FIXTURE_PID, FIXTURE_PID } },
		       0, 101);
}

static void add_interleaved_runs(void)
{
	ON_CPU(1, RUN(101, 1000), RUN(100, 3000), SYNC, RUN(100, 4000));
	ON_CPU(0, RUN(100, 2000), SYNC, RUN(101, 3000), RUN(101, 5000));
}

TEST(cpus_are_merged_by_time_and_ties_go_by_cpu)
{
	prepare();
	begin();
	add_interleaved_runs();
	fixture_expect(STARTS,
		       "101 [001] 0.000001000:\n100 [000] 0.000002000:\n101 [000] 0.000003000:\n"
		       "100 [001] 0.000003000:\n100 [001] 0.000004000:\n101 [000] 0.000005000:\n");
}

TEST(each_thread_is_joined_across_cpus)
{
	prepare();
	begin();
	add_interleaved_runs();
	fixture_expect("--per-thread " STARTS,
		       "100 [000] 0.000002000:\n100 [001] 0.000003000:\n100 [001] 0.000004000:\n"
		       "101 [001] 0.000001000:\n101 [000] 0.000003000:\n101 [000] 0.000005000:\n");
}

TEST(timestamps_that_are_no_nanoseconds_still_give_the_order)
{
	prepare();
	fixture.metadata.etm.cpus.items[1].timestamp_source = HWT_NONE;
	begin();
	add_interleaved_runs();
	fixture_expect("--itrace=r -F tid,cpu",
		       "101 [001]\n100 [000]\n101 [000]\n100 [001]\n100 [001]\n101 [000]\n");
	assert_contains(fixture.err, "cannot be turned into nanoseconds");
}

TEST(idle_tasks_come_first_and_unknown_threads_last)
{
	prepare();
	begin();
	fixture_record((struct hwt_record){ .type = HWT_RECORD_CODE,
					    .pid = HWT_NONE,
					    .value = FIXTURE_CODE,
					    .data = hwt_cursor_over(code, sizeof(code)) },
		       0, 0);
	ON_CPU(0, RUN(HWT_NONE, 1000), RUN(0, 3000));
	ON_CPU(1, RUN(0, 2000), RUN(100, 4000), RUN(0, 5000));
	fixture_expect("--per-thread --itrace=r -F tid,cpu",
		       "0 [000]\n0 [001]\n0 [001]\n100 [001]\n-1 [000]\n");
}

TEST(time_on_an_untraced_cpu_is_a_break_and_no_loss)
{
	prepare();
	assert_true(hwt_vec_push(&fixture.metadata.id_index.entries,
				 (struct hwt_id_entry){ .id = 1, .cpu = 1, .tid = HWT_NONE }));
	begin();
	fixture.time = 1500;
	fixture_record((struct hwt_record){ .type = PERF_RECORD_SWITCH }, 0, 100);
	ON_CPU(1, RUN(100, 1000), RUN(101, 1200), RUN(100, 2000), RUN(101, 2200));
	fixture_expect("--per-thread --strict " STARTS,
		       "100 [001] 0.000001000:\n"
		       "instruction trace break time 0.000001500 cpu 0 pid 100 tid 100: ran on an "
		       "untraced CPU\n"
		       "100 [001] 0.000002000:\n101 [001] 0.000001200:\n101 [001] 0.000002200:\n");
	assert_int_equal(fixture.status, 0);
}

#define PAUSED                                                                                     \
	"instruction trace break time 0.000001500 cpu 0 pid 100 tid 100: the recorder paused the " \
	"trace\n"

static void add_paused_runs(void)
{
	prepare();
	begin();
	fixture.time = 1500;
	fixture_record((struct hwt_record){ .type = HWT_RECORD_PAUSE }, 0, 100);
	ON_CPU(0, RUN(100, 1000), RUN(100, 2000));
}

TEST(a_pause_is_shown_wherever_gaps_are)
{
	add_paused_runs();
	fixture_expect("--itrace=e", PAUSED);
	fixture_expect("--itrace=e --per-thread", PAUSED);
	fixture_expect("--itrace=i1ie -F ip", "1000\n" PAUSED "1000\n");
	fixture_expect("--itrace=i1i -F ip", "1000\n1000\n");
}

TEST(inject_keeps_a_pause_as_it_does_a_gap)
{
	add_paused_runs();
	fixture_run("inject --itrace=be --strip -o with");
	assert_int_equal(fixture_shell("test $(grep -ac 'the recorder paused the trace' with) = 1"),
			 0);
	fixture_run("inject --itrace=b --strip -o without");
	assert_int_equal(fixture_shell("grep -aq 'the recorder paused the trace' without"), 1);
}
