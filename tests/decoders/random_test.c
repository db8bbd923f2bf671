/*
 * Random programs take random paths, which the emulator's encoders write down. The walk itself
 * says what the branches were. Each engine must find them, however the work is divided.
 */
#include <stdio.h>

#include "aux/frames.h"
#include "base/text.h"
#include "decoders/intel-pt/intel_pt.h"
#include "record/emulate/encoder.h"
#include "tests/support/etm_bytes.h"

#define MOST_BLOCKS 48
#define DEEPEST 200
#define WHOLE HWT_MIB(1024)

/* HWTRACE_ROUNDS asks for more. */
#define ROUNDS 12

enum kind {
	CONDITIONAL,
	JUMP,
	CALL,
	RETURN,
	INDIRECT_JUMP,
	INDIRECT_CALL,
	SYSTEM_CALL,
	KINDS
};

struct block {
	enum kind kind;
	size_t nops, target;
	uint64_t start, last;
	unsigned percent_taken;
};

struct world {
	uint64_t seed;
	bool is_pt;
	struct block blocks[MOST_BLOCKS + 1];
	size_t count;
	struct hwt_buffer code, trace, branches;
	unsigned instructions;
};

static void world_fini(struct world *w)
{
	hwt_buffer_fini(&w->code);
	hwt_buffer_fini(&w->trace);
	hwt_buffer_fini(&w->branches);
}

static uint64_t pick(struct world *w, uint64_t limit)
{
	return random_below(&w->seed, limit);
}

static const struct {
	uint16_t bytes;
	uint8_t size;
	bool has_distance;
} x86[KINDS] = { { 0x850f, 2, true }, { 0xe9, 1, true },    { 0xe8, 1, true },
		 { 0xc3, 1, false },  { 0xe0ff, 2, false }, { 0xd0ff, 2, false },
		 { 0x050f, 2, false } };

static void assemble(struct world *w, const struct block *block)
{
	uint64_t target = w->blocks[block->target].start;
	int distance = (int)(target - block->last);
	const uint32_t a64[KINDS] = {
		A64_CBZ(distance), A64_B(distance), A64_BL(distance), A64_RET, A64_BR,
		A64_BLR,	   A64_SVC
	};

	for (size_t i = 0; i < block->nops; i++)
		hwt_buffer_uint(&w->code, w->is_pt ? 0x90 : A64_NOP, w->is_pt ? 1 : 4);
	hwt_buffer_uint(&w->code, w->is_pt ? x86[block->kind].bytes : a64[block->kind],
			w->is_pt ? x86[block->kind].size : 4);
	if (w->is_pt && x86[block->kind].has_distance)
		hwt_buffer_u32(&w->code, (int64_t)(target - block[1].start));
}

/* Direct jumps and calls go forward, so that no loop runs without leaving trace. */
static void write_program(struct world *w)
{
	static const unsigned biases[] = { 2, 50, 90, 99 };

	w->count = 2 + pick(w, MOST_BLOCKS - 1);
	w->blocks[0].start = FIXTURE_CODE;
	for (size_t i = 0; i < w->count; i++) {
		struct block *block = &w->blocks[i];

		block->kind = i + 1 == w->count ? RETURN
			      : pick(w, 2)	? CONDITIONAL
						: pick(w, KINDS);
		block->nops = pick(w, 4);
		block->percent_taken = biases[pick(w, HWT_COUNT(biases))];
		block->target = pick(w, w->count);
		if (block->kind == JUMP || block->kind == CALL)
			block->target = i + 1 + pick(w, w->count - i - 1);
		if (block->kind == CALL && block->target == i + 1)
			block->kind =
				JUMP; /* x86 takes such a call for a way to read its own address */
		block->last = block->start + block->nops * (w->is_pt ? 1 : 4);
		block[1].start =
			block->last +
			(w->is_pt ? x86[block->kind].size + 4u * x86[block->kind].has_distance : 4);
	}
	for (size_t i = 0; i < w->count; i++)
		assemble(w, &w->blocks[i]);
}

static void pass(struct world *w, struct hwt_encoder *encoder, const struct block *block,
		 bool taken, uint64_t next)
{
	struct hwt_cursor code = hwt_cursor_of(&w->code);
	struct hwt_emu_block passed = { .start = block->start,
					.size = (uint16_t)(block[1].start - block->start),
					.insns = (uint16_t)(block->nops + 1) };

	hwt_cursor_skip(&code, block->last - FIXTURE_CODE);
	assert_true(hwt_insn_next(&code, w->is_pt ? HWT_MODE_X86_64 : HWT_MODE_A64, &passed.last));
	encoder->ops->branch(encoder, &passed, taken, next);
	if (taken)
		hwt_buffer_printf(&w->branches, "%16" PRIx64 " => %16" PRIx64 "\n", block->last,
				  next);
}

static void leave_and_return(struct hwt_encoder *encoder, enum hwt_emu_exception_cause how,
			     uint64_t address)
{
	encoder->ops->stop(encoder, how, address);
	encoder->ticks += 1000;
	encoder->ops->start(encoder, address, FIXTURE_PID);
}

static void walk(struct world *w, struct hwt_encoder *encoder, size_t steps)
{
	size_t stack[DEEPEST], depth = 0, at = 0;

	encoder->ticks = 1000;
	encoder->ops->start(encoder, FIXTURE_CODE, FIXTURE_PID);
	while (steps--) {
		const struct block *block = &w->blocks[at];
		bool taken = block->kind != CONDITIONAL || pick(w, 100) < block->percent_taken;
		size_t next = taken ? block->target : at + 1;

		if (block->kind >= RETURN && (block->kind == RETURN || !pick(w, 4)))
			next = pick(w, w->count);
		if (block->kind == RETURN && depth && pick(w, 50))
			next = stack[--depth];
		if ((block->kind == CALL || block->kind == INDIRECT_CALL) && depth < DEEPEST)
			stack[depth++] = at + 1;
		w->instructions += (unsigned)block->nops + 1;
		at = block->kind == SYSTEM_CALL ? at + 1 : next;
		if (block->kind == SYSTEM_CALL)
			leave_and_return(encoder, HWT_EMU_BY_INSTRUCTION, w->blocks[at].start);
		else
			pass(w, encoder, block, taken, w->blocks[at].start);
		if (!pick(w, 500))
			leave_and_return(encoder, HWT_EMU_BY_INTERRUPT, w->blocks[at].start);
		if (!pick(w, 40)) {
			encoder->ticks += pick(w, 3000);
			encoder->ops->tick(encoder);
		}
	}
	encoder->ops->stop(encoder, HWT_EMU_BY_INTERRUPT, w->blocks[at].start);
}

static uint64_t random_config(struct world *w)
{
	uint64_t bits = pick(w, UINT32_MAX);

	if (w->is_pt)
		return HWT_PT_CONFIG_TSC |
		       (bits & (HWT_PT_CONFIG_CYC | HWT_PT_CONFIG_MTC | HWT_PT_CONFIG_NORETCOMP));
	return HWT_ETM_CONFIG_CONTEXTID1 |
	       (bits & (HWT_ETM_CONFIG_TIMESTAMP | HWT_ETM_CONFIG_RETSTACK | HWT_ETM_CONFIG_CYCACC |
			HWT_ETM_CONFIG_BRANCH_BROADCAST));
}

static void record_world(struct world *w, unsigned damages)
{
	uint64_t config = random_config(w);
	struct hwt_encoder *encoder =
		hwt_encoder_create(w->is_pt ? &hwt_pt_encoder : &hwt_etm_encoder, config);
	bool is_formatted = !w->is_pt && pick(w, 2);

	assert_non_null(encoder);
	write_program(w);
	walk(w, encoder, 100 + pick(w, 20000));
	while (damages--)
		encoder->out.bytes[pick(w, encoder->out.size)] = (uint8_t)pick(w, 256);
	if (is_formatted)
		hwt_frames_pack(hwt_cursor_of(&encoder->out), hwt_legacy_trace_id(0), &w->trace);
	else
		hwt_buffer_put(&w->trace, encoder->out.bytes, encoder->out.size);
	hwt_encoder_destroy(encoder);

	fixture_new(w->is_pt ? HWT_PROTOCOL_INTEL_PT : HWT_PROTOCOL_CS_ETM, config);
	if (!w->is_pt)
		fixture_add_cpu(0);
	fixture_begin(w->code.bytes, w->code.size);
	fixture_trace(
		(struct fixture_trace){ w->trace.bytes, w->trace.size, .per_thread = true,
					.flags = w->is_pt || is_formatted ? 0 : HWT_AUX_FLAG_RAW });
}

/* Leaves out starts and ends of the trace. With `until_gap`, also all from the first gap on. */
static const char *decode(const char *how, bool until_gap, struct hwt_buffer *out)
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

static void expect_same(const char *a, const char *b, size_t length, const char *what,
			uint64_t round)
{
	if (strncmp(a, b, length) != 0)
		fail_msg("%s differ in round %" PRIu64, what, round);
}

static unsigned instructions_reported(const char *how)
{
	char command[128];

	snprintf(command, sizeof(command), "report --format json %s", how);

	const char *count = strstr(fixture_run(command), "\"instructions\": ");
	return count ? (unsigned)strtoul(strchr(count, ' '), NULL, 10) : 0;
}

/*
 * How much of two decodes of damaged trace must agree. After a return that was not compressed,
 * libipt keeps the return address that Intel's manual drops, so from a later one on they may part.
 */
static size_t comparable_length(const struct world *w, const struct hwt_buffer *a,
				const struct hwt_buffer *b)
{
	size_t length = hwt_min(a->size, b->size), line = 0;

	for (size_t i = 0; i < length && a->bytes[i] == b->bytes[i]; i++)
		line = a->bytes[i] == '\n' ? i + 1 : line;
	for (size_t i = 0; w->is_pt && line < length && i < w->count; i++) {
		if (w->blocks[i].kind == RETURN &&
		    w->blocks[i].last == strtoull((char *)a->bytes + line, NULL, 16))
			return line + 16;
	}
	return length;
}

static void try_world(uint64_t round, bool is_damaged)
{
	struct world w HWT_CLEANUP(world_fini) = { .seed = round, .is_pt = round % 2 };
	struct hwt_buffer one HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer other HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	bool has_reference = !w.is_pt || hwt_intel_pt_has_library();

	record_world(&w, is_damaged ? 1 + (unsigned)pick(&w, 4) : 0);
	decode("-j1 --segment-size 1", false, &one);
	expect_same(hwt_buffer_string(&one), decode("-j3 --segment-size 1", false, &other), WHOLE,
		    "-j1 and -j3", round);
	if (!is_damaged) {
		expect_same(hwt_buffer_string(&one), hwt_buffer_string(&w.branches), WHOLE,
			    "the walk and its decode", round);
		assert_int_equal(instructions_reported("-j2 --segment-size 1 --engine fast"),
				 w.instructions);
	} else {
		assert_int_equal(instructions_reported("-j2 --segment-size 1"),
				 instructions_reported("-j1 --segment-size 1 --children"));
	}
	if (!has_reference)
		return;
	decode("--segment-size 0", true, &one);
	decode("--engine reference -j2", true, &other);
	expect_same(hwt_buffer_string(&one), hwt_buffer_string(&other),
		    is_damaged ? comparable_length(&w, &one, &other) : WHOLE, "the engines", round);
}

static void try_worlds(bool are_damaged)
{
	const char *asked = getenv("HWTRACE_ROUNDS"), *first = getenv("HWTRACE_FIRST_ROUND");
	uint64_t from = first ? strtoull(first, NULL, 10) : 0;

	for (uint64_t round = 0; round < (asked ? strtoull(asked, NULL, 10) : ROUNDS); round++)
		try_world(from + round, are_damaged);
}

TEST(every_way_of_decoding_finds_the_walk)
{
	try_worlds(false);
}

TEST(damage_changes_them_all_alike)
{
	try_worlds(true);
}
