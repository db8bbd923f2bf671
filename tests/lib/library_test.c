/* The public library, as a program sees it. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "lib/hwtrace.h"
#include "tests/support/etm_bytes.h"

struct seen {
	struct hwt_buffer text;
	unsigned left; /* before the walk is ended */
};

static int on_branch(void *data, const struct hwtrace_branch *branch)
{
	struct seen *seen = data;

	assert_int_equal(branch->size, sizeof(*branch));
	hwt_buffer_printf(
		&seen->text,
		"%s %d cpu %d at %" PRIu64 ": %#x %" PRIx64 " to %" PRIx64 " %s+%" PRIu64 "\n",
		branch->context->comm, branch->context->tid, branch->context->cpu,
		branch->context->time, branch->flags, branch->from->address, branch->to->address,
		branch->to->symbol ? branch->to->symbol : "-", branch->to->symbol_offset);
	return !--seen->left;
}

static int on_gap(void *data, const struct hwtrace_gap *gap)
{
	hwt_buffer_printf(&((struct seen *)data)->text, "%s at %" PRIx64 "\n", gap->cause,
			  gap->where->address);
	return 0;
}

static void record_a_call_and_a_gap(void)
{
	static const uint32_t code[] = { A64_BL(8), A64_SVC, A64_RET };
	static const char names[] = "1000 8 caller\n1008 4 callee\n";

	fixture_new(HWT_PROTOCOL_CS_ETM, HWT_ETM_CONFIG_TIMESTAMP);
	fixture_add_cpu(2);
	fixture_begin(code, sizeof(code));
	fixture_trace((struct fixture_trace){ BYTES(START(0x1000), E, E, ADDRESS(0x1004),
						    SYSCALL(0x1008), TIMESTAMP(500), TRACE_ON,
						    AT(0x9000), E, TIMESTAMP(600)),
					      .cpu = 2, .flags = HWT_AUX_FLAG_RAW });
	fixture_file("perf-100.map", names, strlen(names));
	fixture_shell("true");
}

TEST(a_walk_gives_branches_and_gaps_and_can_be_ended_and_repeated)
{
	struct seen seen = { .left = 2 };
	struct hwtrace_visitor visitor = { sizeof(visitor), &seen, on_branch, on_gap, NULL };
	hwtrace *trace;

	record_a_call_and_a_gap();
	assert_int_equal(hwtrace_open(&trace, fixture_path(), NULL), 0);
	assert_int_equal(hwtrace_walk(trace, &visitor), 1);
	seen.text.size = 0;
	seen.left = 100;
	assert_int_equal(hwtrace_walk(trace, &visitor), 0);
	assert_string_equal(hwt_buffer_string(&seen.text),
			    "test 100 cpu 2 at 500: 0x101 0 to 1000 caller+0\n"
			    "test 100 cpu 2 at 500: 0x3 1000 to 1008 callee+0\n"
			    "test 100 cpu 2 at 500: 0x5 1008 to 1004 caller+4\n"
			    "test 100 cpu 2 at 500: 0x213 1004 to 0 -+0\n"
			    "no_mapping at 9000\n");
	assert_false(hwtrace_is_emulated(trace));
	assert_null(hwtrace_warning(trace, 0));
	hwtrace_close(trace);
	hwt_buffer_fini(&seen.text);
}

static int keep_encoding(void *data, const struct hwtrace_gap *gap)
{
	hwt_buffer_printf(data, "%s:", gap->cause);
	for (size_t i = 0; i < gap->encoding_size; i++)
		hwt_buffer_printf(data, " %02x", gap->encoding[i]);
	return 1;
}

TEST(an_unknown_packet_comes_with_its_bytes)
{
	static const uint32_t code[] = { A64_B(0) };
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwtrace_visitor visitor = { sizeof(visitor), &text, NULL, keep_encoding, NULL };
	hwtrace *trace;

	fixture_new(HWT_PROTOCOL_CS_ETM, 0);
	fixture_add_cpu(0);
	fixture_begin(code, sizeof(code));
	fixture_trace((struct fixture_trace){ BYTES(START(0x1000), E, 0x84, E),
					      .flags = HWT_AUX_FLAG_RAW });
	fixture_shell("true");
	assert_int_equal(hwtrace_open(&trace, fixture_path(), NULL), 0);
	assert_int_equal(hwtrace_walk(trace, &visitor), 1);
	assert_contains(hwt_buffer_string(&text), "unknown_packet: 84");
	hwtrace_close(trace);
}

static void expect_open(const void *options, const char *path, const char *error)
{
	hwtrace *trace;

	assert_int_equal(hwtrace_open(&trace, path, options), *error ? -1 : 0);
	assert_contains(hwtrace_error(trace), error);
	assert_int_equal(hwtrace_walk(trace, NULL), *error ? -1 : 0);
	hwtrace_close(trace);
}

TEST(older_and_newer_structures_are_understood)
{
	struct {
		struct hwtrace_options known;
		uint64_t future;
	} options = { .known.size = sizeof(options) };

	record_a_call_and_a_gap();
	expect_open(&options, fixture_path(), "");
	expect_open(NULL, "no such file", "cannot open no such file");
	options.future = 1;
	expect_open(&options, fixture_path(), "uses a member");
	options.known = (struct hwtrace_options){ offsetof(struct hwtrace_options, vmlinux),
						  .vmlinux = "not to be read" };
	expect_open(&options, fixture_path(), "");
	options.known.size = 0;
	expect_open(&options, fixture_path(), "is not set");
}

TEST(options_are_checked_as_the_flags_are)
{
	record_a_call_and_a_gap();
	expect_open(&(struct hwtrace_options){ sizeof(struct hwtrace_options), .symfs = "absent" },
		    fixture_path(), "symfs needs a folder");
	expect_open(
		&(struct hwtrace_options){ sizeof(struct hwtrace_options), .vmlinux = "absent" },
		fixture_path(), "cannot open absent");
	expect_open(NULL, NULL, "no recording is named");
}

static int on_pause(void *data, const struct hwtrace_pause *pause)
{
	assert_int_equal(pause->size, sizeof(*pause));
	hwt_buffer_printf(&((struct seen *)data)->text, "%s at %" PRIu64 ": %s\n", pause->cause,
			  pause->context->time, pause->description);
	return 0;
}

#define RUN_AT(time)                                                                            \
	fixture_trace(                                                                          \
		(struct fixture_trace){ BYTES(START(0x1000), SYSCALL(0x1004), TIMESTAMP(time)), \
					.flags = HWT_AUX_FLAG_RAW })
#define LINES_AT(time)                                            \
	"test 100 cpu 0 at " #time ": 0x101 0 to 1000 caller+0\n" \
	"test 100 cpu 0 at " #time ": 0x213 1000 to 0 -+0\n"

/* Between two system calls, the recorder pauses the trace, or else an event does. */
static void record_a_pause(bool by_event)
{
	static const uint32_t code[] = { A64_SVC };
	static const char names[] = "1000 4 caller\n";

	fixture_new(HWT_PROTOCOL_CS_ETM, HWT_ETM_CONFIG_TIMESTAMP);
	fixture_add_cpu(0);
	for (size_t i = 0; i < HWT_COUNT(fixture.events); i++)
		fixture.events[i].attr.sample_type |= PERF_SAMPLE_IP;
	if (by_event)
		hwt_attr_set_aux_action(&fixture.events[FIXTURE_TRACKING_EVENT].attr,
					HWT_AUX_PAUSE);
	fixture_begin(code, sizeof(code));
	fixture.time = 150;
	RUN_AT(100);
	fixture.time = 200;
	if (by_event)
		fixture_sample(FIXTURE_TRACKING_EVENT, 0, 0);
	else
		fixture_record((struct hwt_record){ .type = HWT_RECORD_PAUSE }, 0, FIXTURE_PID);
	fixture.time = 350;
	RUN_AT(300);
	fixture_file("perf-100.map", names, strlen(names));
	fixture_shell("true");
}

static void expect_paused_walk(size_t visitor_size, const char *expected)
{
	struct seen seen = { .left = 100 };
	struct hwtrace_visitor visitor = { visitor_size, &seen, on_branch, on_gap, on_pause };
	hwtrace *trace;

	assert_int_equal(hwtrace_open(&trace, fixture_path(), NULL), 0);
	assert_int_equal(hwtrace_walk(trace, &visitor), 0);
	assert_string_equal(hwt_buffer_string(&seen.text), expected);
	assert_contains(hwtrace_warning(trace, 0), "paused");
	assert_null(hwtrace_warning(trace, 1));
	hwtrace_close(trace);
	hwt_buffer_fini(&seen.text);
}

TEST(pauses_come_in_their_place)
{
	record_a_pause(false);
	expect_paused_walk(
		sizeof(struct hwtrace_visitor),
		LINES_AT(100) "paused at 200: the recorder paused the trace\n" LINES_AT(300));
	record_a_pause(true);
	expect_paused_walk(
		sizeof(struct hwtrace_visitor),
		LINES_AT(100) "aux_pause at 200: an event paused the trace\n" LINES_AT(300));
}

TEST(a_visitor_from_before_pauses_gets_only_the_warning)
{
	struct first_visitor {
		size_t size;
		void *data;
		int (*branch)(void *, const struct hwtrace_branch *);
		int (*gap)(void *, const struct hwtrace_gap *);
	};

	record_a_pause(false);
	expect_paused_walk(sizeof(struct first_visitor), LINES_AT(100) LINES_AT(300));
}

/* What a visitor sees of the promises about threads, names and nested walks. */
struct caller {
	hwtrace *trace;
	pthread_t thread;
	const char *first_symbol;
};

static int check_caller(void *data, const struct hwtrace_branch *branch)
{
	struct caller *caller = data;

	assert_true(pthread_equal(pthread_self(), caller->thread));
	assert_int_equal(hwtrace_walk(caller->trace, NULL), -1);
	if (!caller->first_symbol)
		caller->first_symbol = branch->to->symbol;
	return 0;
}

static struct hwt_buffer describe_signals(void)
{
	struct hwt_buffer text = { 0 };
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number < SIGSYS; number++) {
		struct sigaction action;

		assert_int_equal(sigaction(number, NULL, &action), 0);
		hwt_buffer_printf(&text, "%#" PRIxPTR " %d\n", (uintptr_t)action.sa_handler,
				  sigismember(&blocked, number));
	}
	return text;
}

TEST(a_walk_leaves_its_caller_alone)
{
	struct hwt_buffer before HWT_CLEANUP(hwt_buffer_fini) = describe_signals();
	struct caller caller = { .thread = pthread_self() };
	struct hwtrace_visitor visitor = { sizeof(visitor), &caller, .branch = check_caller };
	struct hwtrace_options options = { sizeof(options), .jobs = 2 };

	record_a_call_and_a_gap();
	assert_int_equal(hwtrace_open(&caller.trace, fixture_path(), &options), 0);
	assert_int_equal(hwtrace_walk(caller.trace, &visitor), 0);
	assert_int_equal(hwtrace_walk(caller.trace, &visitor), 0);
	assert_string_equal(caller.first_symbol, "caller");

	struct hwt_buffer after HWT_CLEANUP(hwt_buffer_fini) = describe_signals();
	assert_string_equal(hwt_buffer_string(&after), hwt_buffer_string(&before));
	hwtrace_close(caller.trace);
}

/* ---- Cursors and answers. python_test.sh checks their contents on real programs. ---- */

static hwtrace *open_fixture(void)
{
	hwtrace *trace;

	assert_int_equal(hwtrace_open(&trace, fixture_path(), NULL), 0);
	return trace;
}

static void expect_failure(hwtrace *trace, int result, const char *error)
{
	assert_int_equal(result, -1);
	assert_contains(hwtrace_error(trace), error);
}

TEST(a_cursor_meets_a_pause_from_both_sides)
{
	const struct hwtrace_cursor_options options = {
		sizeof(options), .kinds = HWTRACE_EVENT_PAUSE | HWTRACE_EVENT_INSTRUCTION
	};
	const struct hwtrace_position *position;
	const struct hwtrace_event *event;
	hwtrace_cursor *cursor, *left_open;

	record_a_pause(false);

	hwtrace *trace = open_fixture();
	assert_string_equal(hwtrace_time_unit(trace), "ns");
	assert_int_equal(hwtrace_cursor_open(&left_open, trace, NULL), 0);
	assert_int_equal(hwtrace_cursor_open(&cursor, trace, &options), 0);
	assert_int_equal(hwtrace_cursor_seek_time(cursor, 150), 0);
	assert_int_equal(hwtrace_cursor_next(cursor, &event), 1);
	assert_string_equal(event->pause->cause, "paused");
	expect_failure(trace, hwtrace_cursor_position(cursor, &position), "position only");
	assert_int_equal(hwtrace_walk(trace, NULL), 0);

	assert_int_equal(hwtrace_cursor_next(cursor, &event), 1);
	assert_int_equal(event->instruction->context->time, 300);
	assert_int_equal(hwtrace_cursor_position(cursor, &position), 0);
	assert_int_equal(position->instruction, 1);
	assert_int_equal(hwtrace_cursor_next(cursor, &event), 0);
	assert_int_equal(hwtrace_cursor_prev(cursor, &event), 1);
	assert_int_equal(hwtrace_cursor_prev(cursor, &event), 1);
	assert_int_equal(event->kind, HWTRACE_EVENT_PAUSE);
	assert_int_equal(event->pause->context->time, 200);
	hwtrace_cursor_close(cursor);
	hwtrace_close(trace);
}

TEST(answers_are_separate_and_can_be_freed_after_the_close)
{
	const struct hwtrace_report *first, *second;
	const struct hwtrace_calls *calls;
	const struct hwtrace_stack *stack;

	record_a_call_and_a_gap();

	hwtrace *trace = open_fixture();
	assert_int_equal(hwtrace_get_report(trace, NULL, &first), 0);
	assert_int_equal(hwtrace_get_calls(trace, "callee", NULL, &calls), 0);
	assert_int_equal(hwtrace_get_stack(trace, calls->calls[0]->position, &stack), 0);
	assert_int_equal(hwtrace_get_report(trace, NULL, &second), 0);
	hwtrace_free(second);

	assert_int_equal(first->instructions, 3);
	assert_string_equal(first->problems[0]->cause, "no_mapping");
	assert_int_equal(calls->call_count, 1);
	assert_int_equal(stack->frame_count, 2);
	assert_false(stack->is_whole);
	assert_string_equal(stack->frames[1]->function->name, "caller");
	assert_ptr_equal(stack->frames[1]->function, first->functions[0]->function);
	assert_ptr_equal(stack->frames[0]->function, calls->calls[0]->function);
	hwtrace_close(trace);
	hwtrace_free(first);
	hwtrace_free(calls);
	hwtrace_free(stack);
}

static int ask_within_walk(void *data, const struct hwtrace_branch *branch)
{
	hwtrace **traces = data;
	const struct hwtrace_report *report;
	const struct hwtrace_stack *frames;

	expect_failure(traces[0], hwtrace_get_report(traces[0], NULL, &report), "a visitor cannot");
	expect_failure(traces[1], hwtrace_get_frames(traces[1], branch->to, &frames),
		       "this handle");
	assert_int_equal(hwtrace_get_frames(traces[0], branch->to, &frames), 0);
	assert_string_equal(frames->frames[0]->function->name, "caller");
	assert_null(hwtrace_warning(traces[0], 0));
	hwtrace_free(frames);
	return 1;
}

TEST(a_visitor_can_ask_for_frames_but_not_decode)
{
	record_a_call_and_a_gap();

	hwtrace *traces[] = { open_fixture(), open_fixture() };
	struct hwtrace_visitor visitor = { sizeof(visitor), traces, .branch = ask_within_walk };
	assert_int_equal(hwtrace_walk(traces[0], &visitor), 1);
	hwtrace_close(traces[0]);
	hwtrace_close(traces[1]);
}

TEST(no_option_is_ignored)
{
	struct hwtrace_options options = { sizeof(options), .flags = 1 << 20 };
	const struct hwtrace_report *report;
	hwtrace_cursor *cursor;
	hwtrace *trace;

	record_a_call_and_a_gap();
	expect_open(&options, fixture_path(), "flags has the bits 0x100000");
	options = (struct hwtrace_options){ sizeof(options), .raw = "etm" };
	expect_open(&options, fixture_path(), "raw takes one of intel_pt, cs_etm");

	options = (struct hwtrace_options){ sizeof(options), .per_thread = 1,
					    .flags = HWTRACE_STRICT };
	assert_int_equal(hwtrace_open(&trace, fixture_path(), &options), 0);
	expect_failure(trace, hwtrace_walk(trace, NULL), "strict mode");
	expect_failure(trace, hwtrace_get_report(trace, NULL, &report), "only to a walk");
	expect_failure(trace, hwtrace_cursor_open(&cursor, trace, NULL), "only to a walk");
	hwtrace_close(trace);
}
