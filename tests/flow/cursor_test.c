/* A seekable cursor, moved at random, returns the events of the plain walk from start to end. */
#include <limits.h>
#include <stdio.h>

#include "flow/cursor.h"
#include "flow/indexing.h"
#include "input/open.h"
#include "tests/support/etm_bytes.h"

#define CPUS 3
#define THREADS 4
#define MOVES 150

/* An event of the plain walk. Only a run has a position, which is counted here. */
struct expected {
	enum hwt_flow_event_kind kind;
	uint64_t digest, time;
	struct hwt_position position;
	struct hwt_run run;
};

struct trial {
	struct hwt_recording recording;
	struct hwt_flow flow;
	struct hwt_flow_cursor *cursor;
	HWT_VEC(struct expected) events;
	size_t at; /* how many of them lie behind the cursor */
	bool knows_positions;
	uint64_t first_seed, seed;
	unsigned move;
};

static uint64_t digest_of(const struct hwt_flow_event *event)
{
	const struct hwt_origin *origin = event->origin;
	uint64_t words[8] = { event->kind, origin->time, origin->stamp, (uint64_t)origin->task.tid,
			      (uint64_t)origin->stream->cpu };
	uint64_t *own = &words[5], digest = 0;

	if (event->kind == HWT_FLOW_RUN) {
		own[0] = event->run.start.address;
		own[1] = event->run.insns;
	} else if (event->kind == HWT_FLOW_BRANCH) {
		own[0] = event->branch.from.address;
		own[1] = event->branch.to.address;
		own[2] = event->branch.flags;
	} else if (event->kind == HWT_FLOW_GAP) {
		own[0] = event->gap.cause;
		own[1] = event->gap.where.address;
	} else if (event->kind == HWT_FLOW_SIDEBAND) {
		own[0] = event->sideband->kind;
		own[1] = event->sideband->file_offset;
	}
	for (size_t i = 0; i < HWT_COUNT(words); i++)
		digest = (digest ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15) + (digest >> 31);
	return digest;
}

static void walk_plainly(struct trial *t, const struct hwt_flow_cursor_options *options)
{
	struct hwt_position next[32] = { 0 }; /* by the cursor's thread */
	size_t threads_that_ran = 0;

	assert_ok(hwt_flow_cursor_create(&t->flow, options, &t->cursor, err));
	for (struct hwt_flow_event event;;) {
		assert_ok(hwt_flow_cursor_next(t->cursor, &event, err));
		if (event.kind == HWT_FLOW_END)
			break;

		struct expected expected = { event.kind, digest_of(&event),
					     .time = event.origin->time };
		if (event.kind == HWT_FLOW_RUN) {
			assert_in_range(event.thread, 0, HWT_COUNT(next) - 1);

			struct hwt_position *position = &next[event.thread];

			if (!position->instruction)
				position->thread = threads_that_ran++;
			expected.position = *position;
			expected.run = event.run;
			position->instruction += event.run.insns;
		}
		assert_true(hwt_vec_push(&t->events, expected));
	}
	hwt_flow_cursor_destroy(&t->cursor);
}

static void open_flow(struct trial *t, const char *path, const struct hwt_flow_options *options)
{
	assert_ok(hwt_recording_open(&t->recording, &(struct hwt_input){ .path = path }, err));
	assert_ok(hwt_flow_init(&t->flow, &t->recording, options, err));
}

static void close_flow(struct trial *t)
{
	hwt_flow_cursor_destroy(&t->cursor);
	hwt_flow_fini(&t->flow);
	hwt_recording_close(&t->recording);
	hwt_vec_fini(&t->events);
}

/* ---- Moves ---- */

static void step(struct trial *t, bool is_forward)
{
	struct hwt_flow_event event;

	assert_ok(
		(is_forward ? hwt_flow_cursor_next : hwt_flow_cursor_prev)(t->cursor, &event, err));
	if (t->at == (is_forward ? t->events.count : 0)) {
		assert_int_equal(event.kind, HWT_FLOW_END);
		return;
	}

	const struct expected *expected = &t->events.items[is_forward ? t->at++ : --t->at];
	if (event.kind == HWT_FLOW_END || digest_of(&event) != expected->digest)
		fail_msg("seed %" PRIu64 ", move %u: event %td of %zu differs", t->first_seed,
			 t->move, expected - t->events.items, t->events.count);
}

static void seek_time(struct trial *t, uint64_t time)
{
	const struct expected *events = t->events.items;
	size_t group = 0, end = 0;

	for (; end < t->events.count; end++) {
		if (events[end].kind == HWT_FLOW_SIDEBAND)
			continue;
		if (events[end].time >= time)
			break;
		group = end + 1;
	}
	for (t->at = group; t->at < end && events[t->at].time < time;)
		t->at++;
	assert_ok(hwt_flow_cursor_seek_time(t->cursor, time, err));
}

/* A cursor that selects everything must find the same instruction at that position. */
static void expect_instruction_at(struct trial *t, struct hwt_position position, uint64_t address)
{
	const struct hwt_selection everything = { .by_time = false };
	const struct hwt_flow_cursor_options options = { .wants_runs = true,
							 .is_seekable = true,
							 .selection = &everything };
	struct hwt_flow_cursor *cursor;
	struct hwt_flow_event event;
	struct hwt_position start;

	assert_ok(hwt_flow_cursor_create(&t->flow, &options, &cursor, err));
	assert_ok(hwt_flow_cursor_seek(cursor, position, err));
	assert_ok(hwt_flow_cursor_next(cursor, &event, err));
	assert_ok(hwt_flow_cursor_position(cursor, &start, err));
	hwt_run_advance(&event.run, position.instruction - start.instruction);
	assert_int_equal(event.run.start.address, address);
	hwt_flow_cursor_destroy(&cursor);
}

/* Notes the position of the next run, goes elsewhere, and seeks an instruction of that run. */
static void leave_and_seek_back(struct trial *t, bool asks_another_cursor)
{
	struct hwt_position position;

	do {
		if (t->at == t->events.count)
			return;
		step(t, true);
	} while (t->events.items[t->at - 1].kind != HWT_FLOW_RUN);

	const struct expected *run = &t->events.items[--t->at];
	assert_ok(hwt_flow_cursor_position(t->cursor, &position, err));
	if (t->knows_positions)
		assert_memory_equal(&position, &run->position, sizeof(position));
	else if (asks_another_cursor)
		expect_instruction_at(t, position, run->run.start.address);
	assert_ok(hwt_flow_cursor_seek_time(t->cursor, 0, err));
	position.instruction += random_below(&t->seed, run->run.insns);
	assert_ok(hwt_flow_cursor_seek(t->cursor, position, err));
}

static void move_at_random(struct trial *t)
{
	uint64_t choice = random_below(&t->seed, 8);

	if (choice == 0) {
		seek_time(t, t->events.items[random_below(&t->seed, t->events.count)].time +
				     random_below(&t->seed, 2));
	} else if (choice == 1) {
		leave_and_seek_back(t, t->move % 8 == 0);
	} else if (choice == 2 && t->move % 4 == 0) {
		seek_time(t, UINT64_MAX);
	} else {
		for (uint64_t n = 1 + random_below(&t->seed, choice < 6 ? 4 : 400); n--;)
			step(t, choice % 2);
	}
}

static void try_cursor(const char *path, const struct hwt_flow_options *options,
		       bool has_steady_clocks, uint64_t seed)
{
	const struct hwt_selection *selection = &options->selection;
	struct trial t = { .first_seed = seed, .seed = seed };
	struct hwt_flow_cursor_options wanted = { .wants_runs = true, .wants_absences = seed % 2 };

	t.knows_positions = has_steady_clocks && !selection->by_time && !selection->by_thread;
	open_flow(&t, path, options);
	walk_plainly(&t, &wanted);
	assert_true(t.events.count > 100);

	const struct hwt_summary plain = t.flow.summary;
	wanted.is_seekable = true;
	assert_ok(hwt_flow_cursor_create(&t.flow, &wanted, &t.cursor, err));

	/* First all the way in each direction, with no seek that would scan the recording. */
	if (has_steady_clocks) {
		hwt_flow_cursor_seek_end(t.cursor);
		t.at = t.events.count;
	}
	for (int turn = 0; turn < 2; turn++) {
		for (size_t i = 0; i <= t.events.count; i++)
			step(&t, turn == has_steady_clocks);
	}
	assert_int_equal(t.flow.summary.totals.instructions, plain.totals.instructions);
	assert_int_equal(t.flow.summary.gaps, plain.gaps);
	assert_int_equal(t.flow.summary.samples, plain.samples);
	for (t.move = 1; t.move <= MOVES; t.move++)
		move_at_random(&t);
	close_flow(&t);
}

/* ---- A random recording ---- */

/* 1000 and 1004 each call 1010, which loops. */
static const uint32_t code[] = { A64_BL(16), A64_BL(12), A64_SVC, A64_NOP, A64_CBZ(0), A64_RET };

#define PUT(trace, ...)                                         \
	hwt_buffer_put(trace, (const uint8_t[]){ __VA_ARGS__ }, \
		       sizeof((const uint8_t[]){ __VA_ARGS__ }))

/* One thread's turn on a CPU, with sync points and overflows in it. */
static void put_turn(struct hwt_buffer *trace, int tid, uint64_t *time, uint64_t *seed)
{
	PUT(trace, TRACE_ON, AT_LEVEL(0x1000, 0, tid), TIMESTAMP(*time), E);
	for (uint64_t n = random_below(seed, 12); n--;) {
		uint64_t choice = random_below(seed, 12);

		*time += random_below(seed, 3);
		if (choice == 0) {
			PUT(trace, OVERFLOW, SYNC, OVERFLOW);
			return;
		}
		if (choice < 3)
			PUT(trace, SYNC, AT_LEVEL(0x1010, 0, tid));
		PUT(trace, E, E, TIMESTAMP(*time));
	}
	PUT(trace, IRQ(0x1010), TIMESTAMP(*time));
}

static void add_sideband_event(int cpu, uint64_t time, uint64_t *seed)
{
	uint64_t choice = random_below(seed, 8);

	fixture.time = time;
	if (choice == 0)
		fixture_sample(FIXTURE_TRACKING_EVENT, cpu, 0x1010);
	for (; choice == 1 || choice == 2; choice--)
		fixture_record((struct hwt_record){ .type = HWT_RECORD_PAUSE }, cpu, FIXTURE_PID);
}

static void make_recording(uint64_t seed, bool has_steady_clocks)
{
	struct hwt_buffer traces[CPUS] = { 0 };
	uint64_t time = 1000;

	fixture_new(HWT_PROTOCOL_CS_ETM, HWT_ETM_CONFIG_TIMESTAMP);
	for (size_t i = 0; i < HWT_COUNT(fixture.events); i++)
		fixture.events[i].attr.sample_type |= PERF_SAMPLE_IP;
	for (int cpu = 0; cpu < CPUS; cpu++) {
		fixture_add_cpu(cpu);
		PUT(&traces[cpu], SYNC);
	}
	fixture_begin(code, sizeof(code));
	for (int tid = FIXTURE_PID + 1; tid < FIXTURE_PID + THREADS; tid++)
		fixture_record((struct hwt_record){ .type = PERF_RECORD_FORK,
						    .parent = { FIXTURE_PID, FIXTURE_PID } },
			       0, tid);
	for (int turn = 0; turn < 200; turn++) {
		int cpu = (int)random_below(&seed, CPUS);
		uint64_t clock = time - (has_steady_clocks ? 0 : random_below(&seed, 60));

		put_turn(&traces[cpu], FIXTURE_PID + (int)random_below(&seed, THREADS), &clock,
			 &seed);
		add_sideband_event(cpu, time + random_below(&seed, 4), &seed);
		time = has_steady_clocks ? clock + 1 : time + 6;
	}
	fixture.time = time + 10;
	for (int cpu = 0; cpu < CPUS; cpu++) {
		fixture_trace((struct fixture_trace){ traces[cpu].bytes, traces[cpu].size,
						      HWT_AUX_FLAG_RAW, cpu, .cpu_wide = true,
						      .idx = cpu });
		hwt_buffer_fini(&traces[cpu]);
	}
	fixture_run("info");
}

static void try_random_recordings(bool has_steady_clocks)
{
	static const uint64_t segment_sizes[] = { 1, 200, 0 };
	const struct hwt_selection selections[] = {
		{ .by_time = false },
		{ .by_time = true, .from = 1300, .until = 1800 },
		{ .by_thread = true, .thread_key = (uint64_t)(FIXTURE_PID + 1) << 32 },
	};

	for (uint64_t seed = 0; seed < 18; seed++) {
		const struct hwt_flow_options options = { HWT_ENGINE_AUTO, 1 + seed / 9 * 3,
							  segment_sizes[seed % 3],
							  .selection = selections[seed / 3 % 3] };

		make_recording(seed, has_steady_clocks);
		try_cursor(fixture_path(), &options, has_steady_clocks, seed);
	}
}

TEST(any_mix_of_moves_gives_the_events_of_the_plain_walk)
{
	try_random_recordings(true);
}

TEST(so_it_does_when_clocks_run_backwards)
{
	try_random_recordings(false);
}

TEST(the_index_gives_the_time_at_a_position_and_the_parts_of_a_range)
{
	struct trial t = { .seed = 1 };
	struct hwt_index_ranges ranges = { 0 };
	struct hwt_index *index;

	make_recording(2, true);
	open_flow(&t, fixture_path(),
		  &(struct hwt_flow_options){ HWT_ENGINE_AUTO, 2, .segment_size = 1 });
	walk_plainly(&t, &(struct hwt_flow_cursor_options){ .wants_runs = true });
	assert_ok(hwt_flow_index(&t.flow, &index, err));
	hwt_vec_each(event, &t.events) {
		uint64_t time, count = 0;

		if (event->kind != HWT_FLOW_RUN)
			continue;
		assert_ok(hwt_flow_time_at(&t.flow, event->position, &time, err));
		assert_int_equal(time, event->time);
		assert_ok(hwt_index_split_range(index,
						(struct hwt_position){ event->position.thread, 0 },
						event->position.instruction, &ranges, err));
		hwt_vec_each(range, &ranges.list)
			count += range->count;
		assert_int_equal(count, event->position.instruction);
	}
	hwt_vec_fini(&ranges.list);
	close_flow(&t);
}

static enum hwt_status seek_status(struct trial *t, size_t thread, uint64_t instruction)
{
	struct hwt_error error;

	return hwt_flow_cursor_seek(t->cursor, (struct hwt_position){ thread, instruction },
				    &error);
}

TEST(a_position_that_is_absent_or_not_selected_is_refused)
{
	const struct hwt_flow_options options = {
		HWT_ENGINE_AUTO, 1, .selection = { .by_time = true, .from = 1300, .until = 1800 }
	};
	const struct hwt_flow_cursor_options wanted = { .wants_runs = true, .is_seekable = true };
	struct trial t = { .at = 0 };

	make_recording(1, true);
	open_flow(&t, fixture_path(), &options);
	walk_plainly(&t, &(struct hwt_flow_cursor_options){ .wants_runs = true });
	assert_ok(hwt_flow_cursor_create(&t.flow, &wanted, &t.cursor, err));
	assert_int_equal(seek_status(&t, THREADS, 0), HWT_ERR_USAGE);
	assert_int_equal(seek_status(&t, 0, UINT32_MAX), HWT_ERR_USAGE);
	assert_int_equal(seek_status(&t, 0, 0), HWT_ERR_USAGE);
	step(&t, true);
	close_flow(&t);
}

/* ---- Real programs ---- */

static void try_threads(const char *arch)
{
	const char *path = fixture_emulate(arch, "--switch-every 3000", "threads", "");

	try_cursor(path, &(struct hwt_flow_options){ HWT_ENGINE_AUTO, 3, .segment_size = 1 }, true,
		   1);
}

TEST(threads_that_move_between_cpus_on_x86_64)
{
	try_threads("x86_64");
}

TEST(threads_that_move_between_cpus_on_aarch64)
{
	try_threads("aarch64");
}

/* Each turn of the loop takes 16 bytes of the cache, so most of the segment goes to a file. */
TEST(a_segment_that_is_larger_than_the_cache)
{
	const char *path =
		fixture_emulate("x86_64", "-C 0 -e intel_pt/psb_period=11/u", "loop", "2000000");
	const struct hwt_flow_cursor_options wanted = { .wants_runs = true, .is_seekable = true };
	struct trial t = { .at = 0 };
	uint64_t target = 0, repeats = 0, most_repeats = 0;

	open_flow(&t, path, &(struct hwt_flow_options){ HWT_ENGINE_AUTO, .jobs = 1 });
	assert_ok(hwt_flow_cursor_create(&t.flow, &wanted, &t.cursor, err));
	hwt_flow_cursor_seek_end(t.cursor);
	for (struct hwt_flow_event event = { .kind = HWT_FLOW_RUN }; event.kind != HWT_FLOW_END;) {
		assert_ok(hwt_flow_cursor_prev(t.cursor, &event, err));
		if (event.kind != HWT_FLOW_BRANCH ||
		    (event.branch.flags & ~HWT_BRANCH_CONDITIONAL) != HWT_BRANCH)
			continue;
		repeats = event.branch.to.address == target ? repeats + 1 : 1;
		target = event.branch.to.address;
		most_repeats = hwt_max(most_repeats, repeats);
	}
	assert_int_equal(most_repeats, 2000000);
	close_flow(&t);
}
