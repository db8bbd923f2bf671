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

static void record(struct program *program, struct world *w, bool is_damaged)
{
	/* The loop for erratic programs counts no cycles. */
	uint64_t choices = (program->is_erratic ? 0 : HWT_PT_CONFIG_CYC) | HWT_PT_CONFIG_MTC |
			   HWT_PT_CONFIG_NORETCOMP;
	uint64_t config = HWT_PT_CONFIG_TSC | (pick(w, UINT32_MAX) & choices);
	struct hwt_encoder *encoder = hwt_encoder_create(&hwt_pt_encoder, config);

	assert_non_null(encoder);
	program_write(program, w);
	program_walk(program, w, encoder);
	if (is_damaged)
		world_damage(w, &encoder->out);
	fixture_new(HWT_PROTOCOL_INTEL_PT, config);
	fixture_begin(w->code.bytes, w->code.size);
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

static void try_erratic(struct world *w)
{
	struct program program = { .set = &x86, .is_erratic = true };

	record(&program, w, false);
	expect_instructions(w, "-j1");
}

TEST(every_way_of_decoding_finds_the_walk)
{
	try_worlds(try_whole, ROUNDS);
}

TEST(counts_hold_once_the_path_cache_is_given_up)
{
	try_worlds(try_erratic, 6);
}

TEST(damage_changes_them_all_alike)
{
	try_worlds(try_damaged, ROUNDS);
}
