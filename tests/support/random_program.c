#include "tests/support/random_program.h"

#define DEEPEST 200

static void assemble(const struct program *program, struct world *w, const struct block *block)
{
	for (size_t i = 0; i < block->nops; i++)
		hwt_buffer_uint(&w->code, program->set->nop, program->set->nop_size);
	program->set->assemble(&w->code, block, program->blocks[block->target].start);
}

static enum kind pick_kind(const struct program *program, struct world *w)
{
	if (!program->percent_conditional)
		return pick(w, 2) ? CONDITIONAL : pick(w, KINDS);

	uint64_t percent = pick(w, 100);
	if (percent < program->percent_conditional)
		return CONDITIONAL;
	return percent - program->percent_conditional < program->percent_calls ? CALL
									       : pick(w, KINDS);
}

/* Direct jumps and calls go forward, so that no loop runs without leaving trace. */
void program_write(struct program *program, struct world *w)
{
	static const unsigned biases[] = { 2, 50, 90, 99 };

	program->count = 2 + pick(w, MOST_BLOCKS - 1);
	program->blocks[0].start = FIXTURE_CODE;
	for (size_t i = 0; i < program->count; i++) {
		struct block *block = &program->blocks[i];

		block->kind = i + 1 == program->count ? RETURN : pick_kind(program, w);
		block->nops = pick(w, 4);
		block->percent_taken = program->percent_taken ?: biases[pick(w, HWT_COUNT(biases))];
		block->target = pick(w, program->count);
		if (block->kind == JUMP || block->kind == CALL)
			block->target = i + 1 +
					pick(w, hwt_min(program->count - i - 1,
							program->longest_jump ?: MOST_BLOCKS));
		/* x86 takes a call to the next instruction for a way to read its own address. */
		if (block->kind == CALL && block->target == i + 1)
			block->kind = JUMP;
		block->last = block->start + block->nops * program->set->nop_size;
		block[1].start = block->last + program->set->sizes[block->kind];
	}
	for (size_t i = 0; i < program->count; i++)
		assemble(program, w, &program->blocks[i]);
}

static void pass(const struct program *program, struct world *w, struct hwt_encoder *encoder,
		 const struct block *block, bool taken, uint64_t next)
{
	struct hwt_cursor code = hwt_cursor_of(&w->code);
	struct hwt_emu_block passed = { .start = block->start,
					.size = (uint16_t)(block[1].start - block->start),
					.insns = (uint16_t)(block->nops + 1) };

	hwt_cursor_skip(&code, block->last - FIXTURE_CODE);
	assert_true(hwt_insn_next(&code, program->set->mode, &passed.last));
	encoder->ops->branch(encoder, &passed, taken, next);
	if (taken)
		world_branch(w, block->last, next);
}

static void leave_and_return(struct hwt_encoder *encoder, enum hwt_emu_exception_cause how,
			     uint64_t address)
{
	encoder->ops->stop(encoder, how, address);
	encoder->ticks += 1000;
	encoder->ops->start(encoder, address, FIXTURE_PID);
}

void program_walk(const struct program *program, struct world *w, struct hwt_encoder *encoder)
{
	size_t stack[DEEPEST], depth = 0, at = 0, steps = 100 + pick(w, 20000);

	encoder->ticks = 1000;
	encoder->ops->start(encoder, FIXTURE_CODE, FIXTURE_PID);
	while (steps--) {
		const struct block *block = &program->blocks[at];
		bool taken = block->kind != CONDITIONAL || pick(w, 100) < block->percent_taken;
		size_t next = taken ? block->target : at + 1;

		if (block->kind >= RETURN && (block->kind == RETURN || !pick(w, 4)))
			next = pick(w, program->count);
		if (block->kind == RETURN && depth && pick(w, 50))
			next = stack[--depth];
		if ((block->kind == CALL || block->kind == INDIRECT_CALL) && depth < DEEPEST)
			stack[depth++] = at + 1;
		w->instructions += (unsigned)block->nops + 1;
		at = block->kind == SYSTEM_CALL ? at + 1 : next;
		if (block->kind == SYSTEM_CALL)
			leave_and_return(encoder, HWT_EMU_BY_INSTRUCTION,
					 program->blocks[at].start);
		else
			pass(program, w, encoder, block, taken, program->blocks[at].start);
		if (!pick(w, 500))
			leave_and_return(encoder, HWT_EMU_BY_INTERRUPT, program->blocks[at].start);
		if (!pick(w, 40)) {
			encoder->ticks += pick(w, 3000);
			encoder->ops->tick(encoder);
		}
	}
	encoder->ops->stop(encoder, HWT_EMU_BY_INTERRUPT, program->blocks[at].start);
}
