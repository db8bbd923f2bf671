#include "tests/support/random_flow.h"

#include <stdio.h>

#include "analysis/counts.h"
#include "format/counts_file.h"
#include "input/open.h"

void world_fini(struct world *w)
{
	hwt_buffer_fini(&w->code);
	hwt_buffer_fini(&w->branches);
}

void world_branch(struct world *w, uint64_t from, uint64_t to)
{
	hwt_buffer_printf(&w->branches, "%16" PRIx64 " => %16" PRIx64 "\n", from, to);
}

void world_damage(struct world *w, struct hwt_buffer *trace)
{
	for (uint64_t left = 1 + pick(w, 4); left; left--) {
		size_t at = pick(w, trace->size);

		trace->bytes[at] = (uint8_t)pick(w, 256);
	}
}

void try_worlds(void (*try_world)(struct world *w), uint64_t rounds)
{
	const char *asked = getenv("HWTRACE_ROUNDS"), *first = getenv("HWTRACE_FIRST_ROUND");
	uint64_t from = first ? strtoull(first, NULL, 10) : 0;
	uint64_t end = from + (asked ? strtoull(asked, NULL, 10) : rounds);

	for (uint64_t round = from; round < end; round++) {
		struct world w HWT_CLEANUP(world_fini) = { .round = round, .seed = round };

		try_world(&w);
	}
}

const char *decode_branches(const char *how, bool until_gap, struct hwt_buffer *out)
{
	char command[128];

	snprintf(command, sizeof(command), "decode -F ip,addr %s", how);
	out->size = 0;
	for (char *rest = (char *)fixture_run(command), *line; (line = strsep(&rest, "\n"));) {
		if (until_gap && strstr(line, "trace error"))
			break;
		if (*line && !strstr(line, " 0 =>") && !strstr(line, "=>                0"))
			hwt_buffer_printf(out, "%s\n", line + (*line == ' '));
	}
	return hwt_buffer_string(out);
}

void expect_same_branches(const struct world *w, const char *what, const char *a, const char *b,
			  size_t length)
{
	size_t line = 0, number = 1;

	for (size_t i = 0; i < length && (a[i] || b[i]); i++) {
		if (a[i] != b[i])
			fail_msg("%s differ in round %" PRIu64 ", at branch %zu:\n%.*s\n%.*s", what,
				 w->round, number, (int)strcspn(a + line, "\n"), a + line,
				 (int)strcspn(b + line, "\n"), b + line);
		if (a[i] == '\n') {
			line = i + 1;
			number++;
		}
	}
}

static unsigned instructions_reported(const char *how)
{
	char command[128];

	snprintf(command, sizeof(command), "report --format json %s", how);

	const char *count = strstr(fixture_run(command), "\"instructions\": ");
	return count ? (unsigned)strtoul(strchr(count, ' '), NULL, 10) : 0;
}

static void expect_walk_with(const struct world *w, const char *how)
{
	struct hwt_buffer found HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer walked HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	char what[128];

	snprintf(what, sizeof(what), "the walk and '%s'", how);
	hwt_buffer_put(&walked, w->branches.bytes, w->branches.size);
	expect_same_branches(w, what, hwt_buffer_string(&walked),
			     decode_branches(how, false, &found), SIZE_MAX);
}

/* Totals and functions are counted apart, so each is checked. */
void expect_instructions(const struct world *w, const char *how)
{
	unsigned counted = instructions_reported(how), in_functions = 0;
	const char *key = "\"instructions\": ", *row = strstr(fixture.out, "\"functions\"");

	while (row && (row = strstr(row + 1, key)))
		in_functions += (unsigned)strtoul(row + strlen(key), NULL, 10);
	if (counted != w->instructions || in_functions != w->instructions)
		fail_msg("%u instructions ran in round %" PRIu64
			 ", but %u were counted, and %u in functions",
			 w->instructions, w->round, counted, in_functions);
}

static void count_shard(struct hwt_recording *recording, struct hwt_shard shard,
			struct hwt_counts *sum)
{
	const struct hwt_flow_options options = { HWT_ENGINE_AUTO, .jobs = 1, .segment_size = 1,
						  .shard = shard };
	struct hwt_flow flow HWT_CLEANUP(hwt_flow_fini) = { 0 };
	struct hwt_error err;

	assert_int_equal(hwt_flow_init(&flow, recording, &options, &err), HWT_OK);
	assert_int_equal(hwt_counts_collect_by_image(sum, &flow, &err), HWT_OK);
}

static void count_in_shards(struct hwt_recording *recording, uint32_t shards,
			    struct hwt_buffer *file)
{
	struct hwt_counts sum HWT_CLEANUP(hwt_counts_fini) = { 0 };
	struct hwt_error err;

	for (uint32_t index = 0; index < shards; index++)
		count_shard(recording, (struct hwt_shard){ index, shards }, &sum);
	assert_int_equal(hwt_counts_encode(&sum, file, &err), HWT_OK);
}

static void expect_shards_to_add_up(const struct world *w)
{
	struct hwt_recording recording HWT_CLEANUP(hwt_recording_close) = { 0 };
	struct hwt_buffer whole HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer sum HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const struct hwt_input input = { .path = fixture_path() };
	uint32_t shards = 2 + w->round % 11;
	struct hwt_error err;

	assert_int_equal(hwt_recording_open(&recording, &input, &err), HWT_OK);
	count_in_shards(&recording, 1, &whole);
	count_in_shards(&recording, shards, &sum);
	if (whole.size != sum.size || memcmp(whole.bytes, sum.bytes, sum.size) != 0)
		fail_msg("in round %" PRIu64 ", %u shards differ from the whole", w->round, shards);
}

enum cache {
	NO_CACHE,
	SUPERBLOCKS,
	BOTH_CACHES
};

/* A selection by time, even of all time, keeps the superblocks out. */
static uint64_t count_with(struct hwt_recording *recording, enum cache cache,
			   struct hwt_buffer *file)
{
	const struct hwt_flow_options options = { HWT_ENGINE_FAST, .jobs = 1,
						  .selection = { .by_time = cache == NO_CACHE,
								 .until = UINT64_MAX } };
	struct hwt_flow flow HWT_CLEANUP(hwt_flow_fini) = { 0 };
	struct hwt_counts counts HWT_CLEANUP(hwt_counts_fini) = { 0 };

	assert_ok(hwt_flow_init(&flow, recording, &options, err));
	if (cache != BOTH_CACHES)
		flow.workers[0].walker.paths.most_slots = 0;
	assert_ok(hwt_counts_collect_by_image(&counts, &flow, err));
	assert_false(cache == NO_CACHE && flow.workers[0].walker.superblocks.starts.count);
	counts.is_partial = counts.is_selection = false;
	assert_ok(hwt_counts_encode(&counts, file, err));
	hwt_buffer_u64(file, flow.summary.totals.branches);
	return flow.summary.totals.instructions;
}

void expect_caches_to_change_nothing(const struct world *w, bool is_damaged)
{
	struct hwt_recording recording HWT_CLEANUP(hwt_recording_close) = { 0 };
	struct hwt_buffer alone HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	unsigned reported = instructions_reported("-j1");
	const struct hwt_input input = { .path = fixture_path() };

	assert_true(is_damaged || reported == w->instructions);
	assert_ok(hwt_recording_open(&recording, &input, err));
	assert_int_equal(count_with(&recording, NO_CACHE, &alone), reported);
	for (enum cache cache = SUPERBLOCKS; cache <= BOTH_CACHES; cache++) {
		struct hwt_buffer file HWT_CLEANUP(hwt_buffer_fini) = { 0 };

		if (count_with(&recording, cache, &file) != reported || file.size != alone.size ||
		    memcmp(file.bytes, alone.bytes, file.size) != 0)
			fail_msg("in round %" PRIu64 ", the counts differ with %s", w->round,
				 cache == SUPERBLOCKS ? "superblocks" : "the path cache");
	}
}

void expect_walk(const struct world *w)
{
	expect_walk_with(w, "--engine fast --segment-size 0");
	expect_walk_with(w, "-j1 --segment-size 1");
	expect_walk_with(w, "-j3 --segment-size 1");
	expect_instructions(w, "-j2 --segment-size 1 --engine fast");
	expect_shards_to_add_up(w);
}

void expect_walk_from_reference(const struct world *w)
{
	expect_walk_with(w, "--engine reference -j2");
}

void expect_one_answer(const struct world *w)
{
	struct hwt_buffer one HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer three HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	expect_same_branches(w, "-j1 and -j3", decode_branches("-j1 --segment-size 1", false, &one),
			     decode_branches("-j3 --segment-size 1", false, &three), SIZE_MAX);
	assert_int_equal(instructions_reported("-j2 --segment-size 1"),
			 instructions_reported("-j1 --segment-size 1 --children"));
	expect_shards_to_add_up(w);
}

void expect_engines_agree(const struct world *w)
{
	struct hwt_buffer ours HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer theirs HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	decode_branches("--segment-size 0", true, &ours);
	decode_branches("--engine reference -j2", true, &theirs);
	expect_same_branches(w, "the engines", hwt_buffer_string(&ours), hwt_buffer_string(&theirs),
			     hwt_min(ours.size, theirs.size));
}
