/* A survey gives each instruction the address and the stack that following every event gives. */
#include "flow/stacks/lookahead.h"
#include "flow/survey/excerpt.h"
#include "flow/survey/surveying.h"
#include "input/open.h"
#include "tests/support/fixture.h"

/* The start of a run, as the plain walk found it. */
struct expected {
	int tid;
	uint64_t instruction, address, stack;
};

struct trial {
	struct hwt_recording recording;
	struct hwt_flow flow;
	struct hwt_survey survey;
	struct hwt_excerpts excerpts;
	HWT_VEC(struct expected) runs;
};

static uint64_t digest_of_frames(const struct hwt_stack *stack)
{
	uint64_t digest = 0;

	for (size_t i = stack->frames.count; i-- && stack->frames.items[i].return_address;)
		digest = hwt_hash_pair(digest, stack->frames.items[i].return_address);
	return digest;
}

static uint64_t digest_of_returns(const struct hwt_return *to)
{
	uint64_t digest = 0;

	for (; to->kind != HWT_RETURN_UNKNOWN; to = to->outer)
		digest = to->address ? hwt_hash_pair(digest, to->address) : digest;
	return digest;
}

static void walk_plainly(struct trial *t)
{
	struct hwt_flow_cursor *cursor HWT_CLEANUP(hwt_flow_cursor_destroy) = NULL;
	struct hwt_lookahead *lookahead HWT_CLEANUP(hwt_lookahead_destroy) =
		hwt_lookahead_create(&t->flow, (struct hwt_stack_observer){ 0 });
	uint64_t counts[16] = { 0 };

	assert_ok(hwt_flow_cursor_create(
		&t->flow, &(struct hwt_flow_cursor_options){ .wants_runs = true }, &cursor, err));
	for (struct hwt_flow_event event;;) {
		assert_ok(hwt_lookahead_pull(lookahead, cursor, &event, err));
		if (event.kind == HWT_FLOW_END)
			break;
		assert_ok(hwt_lookahead_apply(lookahead, err));
		if (event.kind != HWT_FLOW_RUN)
			continue;
		assert_in_range(event.thread, 0, HWT_COUNT(counts) - 1);
		assert_true(hwt_vec_push(
			&t->runs, (struct expected){ event.origin->task.tid, counts[event.thread],
						     event.run.start.address,
						     digest_of_frames(hwt_lookahead_stack(
							     lookahead, event.thread)) }));
		counts[event.thread] += event.run.insns;
	}
}

static void expect_run(struct trial *t, const struct expected *run)
{
	const struct hwt_surveyed_thread *thread = t->survey.threads.items;
	struct hwt_surveyed_instruction found;

	while (thread->origin.task.tid != run->tid)
		thread++;
	assert_ok(hwt_excerpts_find(&t->excerpts, thread, run->instruction, true, &found, err));
	if (found.location.address != run->address ||
	    digest_of_returns(found.returns) != run->stack)
		fail_msg("instruction %" PRIu64 " of thread %d, at %#" PRIx64 ", differs",
			 run->instruction, run->tid, run->address);
}

static void open_trial(struct trial *t, const char *path, size_t stack_memory)
{
	const struct hwt_flow_options options = { HWT_ENGINE_AUTO, 2, .segment_size = 1 };

	*t = (struct trial){ .survey = { &t->flow, 0, HWT_MOST_SURVEYED_GAPS,
					 .stack_memory = stack_memory },
			     .excerpts.survey = &t->survey };
	assert_ok(hwt_recording_open(&t->recording, &(struct hwt_input){ .path = path }, err));
	assert_ok(hwt_flow_init(&t->flow, &t->recording, &options, err));
}

static void close_trial(struct trial *t)
{
	hwt_vec_fini(&t->runs);
	hwt_excerpts_fini(&t->excerpts);
	hwt_survey_fini(&t->survey);
	hwt_flow_fini(&t->flow);
	hwt_recording_close(&t->recording);
}

static void try_program(const char *arch, const char *guest, const char *arguments)
{
	struct trial t;

	open_trial(&t, fixture_emulate(arch, "--switch-every 7000", guest, arguments),
		   HWT_SURVEY_STACK_MEMORY);
	walk_plainly(&t);
	assert_ok(hwt_survey_make(&t.survey, err));
	assert_true(t.runs.count > 1000);
	for (size_t i = t.runs.count; i--;)
		expect_run(&t, &t.runs.items[i]);
	assert_int_equal(t.survey.passes, 1);
	close_trial(&t);
}

TEST(signals_longjmp_and_threads)
{
	try_program("x86_64", "frames", "with-thread");
	try_program("aarch64", "frames", "with-thread");
}

TEST(coroutines_that_move_between_threads)
{
	try_program("aarch64", "coroutines", "ret threads");
}

TEST(stacks_that_did_not_fit_take_another_pass)
{
	struct trial t;
	uint64_t seed = 1;

	open_trial(&t,
		   fixture_emulate("x86_64", "--switch-every 7000", "coroutines", "ret threads"),
		   HWT_KIB(4));
	walk_plainly(&t);
	assert_ok(hwt_survey_make(&t.survey, err));
	for (int jump = 0; jump < 12; jump++) {
		size_t first = random_below(&seed, t.runs.count - 20);

		for (size_t i = first; i < first + 20; i++)
			expect_run(&t, &t.runs.items[i]);
	}
	assert_true(t.survey.passes > 3);
	close_trial(&t);
}

TEST(too_many_gaps_are_refused)
{
	const char *path = fixture_emulate("x86_64", "", "frames", "");
	struct hwt_error error;
	struct trial t;

	assert_int_equal(fixture_shell("sed -i 's/libc\\.so\\.6/libc.gone/g' perf.data"), 0);
	open_trial(&t, path, HWT_SURVEY_STACK_MEMORY);
	t.survey.most_gaps = 3;
	assert_int_equal(hwt_survey_make(&t.survey, &error), HWT_ERR_UNSUPPORTED);
	assert_contains(error.message, "more than 3 gaps");
	close_trial(&t);
}
