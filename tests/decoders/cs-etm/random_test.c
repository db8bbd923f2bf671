/* Random A64 programs, traced by the emulator's encoder. */
#include "aux/frames.h"
#include "tests/support/etm_bytes.h"
#include "tests/support/random_program.h"

#define ROUNDS 6

static void assemble(struct hwt_buffer *code, const struct block *block, uint64_t target)
{
	int distance = (int)(target - block->last);
	const uint32_t opcodes[KINDS] = {
		A64_CBZ(distance), A64_B(distance), A64_BL(distance), A64_RET, A64_BR,
		A64_BLR,	   A64_SVC
	};

	hwt_buffer_u32(code, opcodes[block->kind]);
}

static const struct instruction_set a64 = {
	HWT_MODE_A64, 4, { 4, 4, 4, 4, 4, 4, 4 }, A64_NOP, assemble
};

static void record(struct world *w, bool is_damaged)
{
	const uint64_t choices = HWT_ETM_CONFIG_TIMESTAMP | HWT_ETM_CONFIG_RETSTACK |
				 HWT_ETM_CONFIG_CYCACC | HWT_ETM_CONFIG_BRANCH_BROADCAST;
	uint64_t config = HWT_ETM_CONFIG_CONTEXTID1 | (pick(w, UINT32_MAX) & choices);
	struct hwt_encoder *encoder = hwt_encoder_create(&hwt_etm_encoder, config);
	struct hwt_buffer trace HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct program program = { .set = &a64 };
	bool is_formatted = pick(w, 2);

	assert_non_null(encoder);
	program_write(&program, w);
	program_walk(&program, w, encoder);
	if (is_damaged)
		world_damage(w, &encoder->out);
	if (is_formatted)
		hwt_frames_pack(hwt_cursor_of(&encoder->out), hwt_legacy_trace_id(0), &trace);
	else
		hwt_buffer_put(&trace, encoder->out.bytes, encoder->out.size);
	hwt_encoder_destroy(encoder);

	fixture_new(HWT_PROTOCOL_CS_ETM, config);
	fixture_add_cpu(0);
	fixture_begin(w->code.bytes, w->code.size);
	fixture_trace((struct fixture_trace){ trace.bytes, trace.size, .per_thread = true,
					      .flags = is_formatted ? 0 : HWT_AUX_FLAG_RAW });
}

static void try_whole(struct world *w)
{
	record(w, false);
	expect_walk(w);
	expect_walk_from_reference(w);
}

static void try_damaged(struct world *w)
{
	record(w, true);
	expect_one_answer(w);
	expect_engines_agree(w);
}

TEST(every_way_of_decoding_finds_the_walk)
{
	try_worlds(try_whole, ROUNDS);
}

TEST(damage_changes_them_all_alike)
{
	try_worlds(try_damaged, ROUNDS);
}
