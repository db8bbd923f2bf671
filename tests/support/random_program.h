/* A random program of plain branches, and a walk through it that an emulator's encoder traces. */
#pragma once

#include "record/emulate/encoder.h"
#include "tests/support/random_flow.h"

#define MOST_BLOCKS 48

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

struct instruction_set {
	enum hwt_mode mode;
	uint8_t nop_size, sizes[KINDS];
	uint32_t nop;

	/* Appends the last instruction of `block`. */
	void (*assemble)(struct hwt_buffer *code, const struct block *block, uint64_t target);
};

struct program {
	const struct instruction_set *set;
	struct block blocks[MOST_BLOCKS + 1]; /* the one past `count` has only a start */
	size_t count;

	/* Zeros give a mixed program. */
	unsigned percent_conditional, percent_calls; /* of its blocks; the rest are of any kind */
	unsigned percent_taken;			     /* of every conditional branch */
	unsigned longest_jump;			     /* or direct call, in blocks */
};

/* Fills in the blocks, and the world's code. */
void program_write(struct program *program, struct world *w);

/* Fills in the world's branches and instructions, and the encoder's trace. */
void program_walk(const struct program *program, struct world *w, struct hwt_encoder *encoder);
