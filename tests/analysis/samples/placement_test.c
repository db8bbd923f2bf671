/* Which samples --itrace=G and L place in the trace, and where aux-action's pauses fall. */
#include "tests/support/etm_bytes.h"

#define RESUME FIXTURE_TRACE_EVENT
#define PAUSE FIXTURE_TRACKING_EVENT

/* 1000 and 1004 each call 1010, which loops. */
static const uint32_t code[] = { A64_BL(16), A64_BL(12), A64_SVC, A64_NOP, A64_CBZ(0), A64_RET };

#define TRACE(...) \
	fixture_trace((struct fixture_trace){ BYTES(__VA_ARGS__), .flags = HWT_AUX_FLAG_RAW })
#define BREAK(time)                                     \
	"instruction trace break time 0.00000000" #time \
	" cpu 0 pid 100 tid 100: an event paused the trace\n"
#define BACK(a) TRACE_ON, AT(a)

static void begin(int timestamp_source, bool has_actions)
{
	fixture_new(HWT_PROTOCOL_CS_ETM, HWT_ETM_CONFIG_TIMESTAMP);
	fixture_add_cpu(0)->timestamp_source = timestamp_source;
	for (size_t i = 0; i < HWT_COUNT(fixture.events); i++) {
		fixture.events[i].attr.sample_type |= PERF_SAMPLE_IP;
		if (has_actions)
			hwt_attr_set_aux_action(&fixture.events[i].attr,
						i == RESUME ? HWT_AUX_RESUME : HWT_AUX_PAUSE);
	}
	fixture_begin(code, sizeof(code));
}

static void sample_at(uint64_t time, uint64_t ip)
{
	fixture.time = time;
	fixture_sample(FIXTURE_TRACKING_EVENT, 0, ip);
}

/* Two interrupts in the loop, under different callers. */
static void record_two_interrupts(int timestamp_source)
{
	begin(timestamp_source, false);
	sample_at(250, 0x1010);
	sample_at(550, 0x1010);
	sample_at(650, 0x1014); /* where there was no interrupt */
	sample_at(900, 0x1010); /* after the trace has ended */
	TRACE(START(0x1000), TIMESTAMP(100), E, IRQ(0x1010), TIMESTAMP(200), BACK(0x1010),
	      TIMESTAMP(300), N, E, ADDRESS(0x1004), E, E, TIMESTAMP(400), IRQ(0x1010),
	      TIMESTAMP(500), BACK(0x1010), TIMESTAMP(600), N, TIMESTAMP(700));
}

TEST(a_sample_gets_the_stack_of_its_own_interrupt_or_none)
{
	record_two_interrupts(1);
	fixture_expect("--itrace=G -F ip",
		       "\t 1010\n\t 1004\n\t 1010\n\t 1008\n\t 1014\n\t 1010\n");
	assert_contains(fixture.err, "2 of 4 samples could not be placed");
	fixture_expect("--itrace=L2 -F brstack", "0x1000/0x1010/-/-/-/0\n"
						 "0x1010/0x1010/-/-/-/0 0x1004/0x1010/-/-/-/0\n");
}

TEST(a_sample_keeps_the_callers_from_before_the_selected_time)
{
	record_two_interrupts(1);
	fixture_expect("--itrace=G -F ip --time 0.00000054,0.00000056", "\t 1010\n\t 1008\n");
}

TEST(two_interrupts_within_one_step_of_the_clock_give_only_what_they_share)
{
	begin(1, false);
	sample_at(250, 0x1010);
	TRACE(START(0x1000), TIMESTAMP(100), E, IRQ(0x1010), BACK(0x1010), E, IRQ(0x1010),
	      BACK(0x1010), N, TIMESTAMP(300));
	fixture_expect("--itrace=GL -F ip,brstack", "\t 1010\n\t 1004\n");
	fixture_run("decode --itrace=GL --format jsonl");
	assert_contains(fixture.out, "\"unplaced\":true");
}

TEST(a_sample_in_a_gap_gets_nothing)
{
	begin(1, false);
	sample_at(450, 0x1010);
	TRACE(START(0x1000), TIMESTAMP(100), E, IRQ(0x1010), TIMESTAMP(200), OVERFLOW,
	      TIMESTAMP(300), SYNC, BACK(0x1010), TIMESTAMP(600), N, TIMESTAMP(700));
	fixture_expect("--itrace=G -F ip", "\t 1010\n");
	assert_contains(fixture.err, "1 of 1 sample could not be placed");
}

TEST(g_and_l_are_refused_without_a_common_clock_or_samples)
{
	record_two_interrupts(0);
	fixture_run("decode --itrace=G");
	assert_int_equal(fixture.status, 1);
	assert_contains(fixture.err, "not on the samples' clock");
	begin(1, false);
	TRACE(START(0x1000), E);
	fixture_run("inject --itrace=L -o new.data");
	assert_int_equal(fixture.status, 1);
	assert_contains(fixture.err, "there are none");
}

/* The second of the four starts is only a return from the kernel that follows a sync point. */
TEST(pauses_within_one_aux_record_are_placed_without_a_common_clock)
{
	begin(0, true);
	for (int i = 0; i < 3; i++) {
		fixture_sample(RESUME, 0, 0);
		fixture_sample(PAUSE, 0, 0);
	}
	TRACE(START(0x1000), E, IRQ(0x1010), START(0x1010), IRQ(0x1010), START(0x1004), E,
	      IRQ(0x1010), START(0x1008), SYSCALL(0x100c));
	fixture_expect("--itrace=re -F addr",
		       "=> 1000\n=> 1010\n" BREAK(4) "=> 1004\n" BREAK(6) "=> 1008\n");
}
