/* Random x86 programs, traced by the emulator's encoder. */
#include "decoders/intel-pt/intel_pt.h"
#include "tests/support/random_program.h"

#define ROUNDS 6

static void assemble(struct hwt_buffer *code, const struct block *block, uint64_t target)
{
	static const uint16_t opcodes[KINDS] = { 0x850f, 0xe9, 0xe8, 0xc3, 0xe0ff, 0xd0ff, 0x050f };
	uint16_t opcode = opcodes[block->kind];

	hwt_buffer_uint(code, opcode, opcode > UINT8_MAX ? 2 : 1);
	if (block->kind <= CALL)
		hwt_buffer_u32(code, (int64_t)(target - block[1].start));
}

static const struct instruction_set x86 = {
	HWT_MODE_X86_64, 1, { 6, 5, 5, 1, 2, 2, 2 }, 0x90, assemble
};

/* A second mapping over part of the code cuts it into three regions, which no link can leave. */
static void map_again(const struct program *program, struct world *w)
{
	size_t first = pick(w, program->count), end = first + 1 + pick(w, program->count - first);
	uint64_t start = program->blocks[first].start;

	fixture_record(
		(struct hwt_record){ .type = HWT_RECORD_CODE,
				     .value = start,
				     .data = hwt_cursor_over(w->code.bytes + (start - FIXTURE_CODE),
							     program->blocks[end].start - start) },
		0, FIXTURE_PID);
}

static void record(struct program *program, struct world *w, bool is_damaged)
{
	const uint64_t choices = HWT_PT_CONFIG_CYC | HWT_PT_CONFIG_MTC | HWT_PT_CONFIG_NORETCOMP;
	uint64_t config = HWT_PT_CONFIG_TSC | (pick(w, UINT32_MAX) & choices);
	struct hwt_encoder *encoder = hwt_encoder_create(&hwt_pt_encoder, config);

	assert_non_null(encoder);
	program_write(program, w);
	program_walk(program, w, encoder);
	if (is_damaged)
		world_damage(w, &encoder->out);
	fixture_new(HWT_PROTOCOL_INTEL_PT, config);
	fixture_begin(w->code.bytes, w->code.size);
	if (!pick(w, 3))
		map_again(program, w);
	fixture_trace((struct fixture_trace){ encoder->out.bytes, encoder->out.size,
					      .per_thread = true });
	hwt_encoder_destroy(encoder);
}

static void try_whole(struct world *w)
{
	struct program program = { .set = &x86 };

	record(&program, w, false);
	expect_walk(w);
	if (hwt_intel_pt_has_library())
		expect_walk_from_reference(w);
}

static void try_damaged(struct world *w)
{
	struct program program = { .set = &x86 };

	record(&program, w, true);
	expect_one_answer(w);
	if (hwt_intel_pt_has_library())
		expect_engines_agree(w);
}

/* Each has what superblocks find hard: long runs of untaken branches, or of calls, or both. */
static struct program pick_shape(struct world *w)
{
	return (struct program){ .set = &x86,
				 .percent_conditional = 10 + 40 * pick(w, 3),
				 .percent_calls = 30 * pick(w, 3),
				 .percent_taken = pick(w, 2) ? 5 : 50,
				 .longest_jump = 3 * pick(w, 2) };
}

static void try_caches(struct world *w)
{
	struct program program = pick_shape(w);
	bool is_damaged = w->round % 3 == 2;

	record(&program, w, is_damaged);
	expect_caches_to_change_nothing(w, is_damaged);
}

TEST(every_way_of_decoding_finds_the_walk)
{
	try_worlds(try_whole, ROUNDS);
}

TEST(the_caches_count_what_single_blocks_do)
{
	try_worlds(try_caches, 90);
}

/* The code is not what ran: two jumps, each in a mapping of its own, lead to one another. */
TEST(a_circle_through_two_mappings_is_a_gap)
{
	static const uint8_t circle[] = { 0xeb, 0x00, 0xeb, 0xfc };
	struct world w HWT_CLEANUP(world_fini) = { .seed = 1 };
	struct program program = { .set = &x86 };
	struct hwt_encoder *encoder = hwt_encoder_create(&hwt_pt_encoder, HWT_PT_CONFIG_TSC);

	assert_non_null(encoder);
	program_write(&program, &w);
	program_walk(&program, &w, encoder);
	fixture_new(HWT_PROTOCOL_INTEL_PT, HWT_PT_CONFIG_TSC);
	fixture_begin(circle, 2);
	fixture_record((struct hwt_record){ .type = HWT_RECORD_CODE,
					    .value = FIXTURE_CODE + 2,
					    .data = hwt_cursor_over(circle + 2, 2) },
		       0, FIXTURE_PID);
	fixture_trace((struct fixture_trace){ encoder->out.bytes, encoder->out.size,
					      .per_thread = true });
	hwt_encoder_destroy(encoder);
	assert_contains(fixture_run("decode"), "trace error");
	expect_caches_to_change_nothing(&w, true);
}

TEST(damage_changes_them_all_alike)
{
	try_worlds(try_damaged, ROUNDS);
}
