/* A random program of A64, A32 or T32 code, whose blocks end in every kind of P0 instruction. */
#pragma once

#include "tests/support/random_flow.h"

#define MOST_ARM_BLOCKS 48
#define MOST_PLAIN 4

/* Bits, so that they can be combined. */
enum arm_set {
	A64 = 1,
	A32 = 2,
	T32 = 4, /* of the A and R profiles */
	T32_M = 8,
};

enum arm_kind {
	TO_LABEL,
	CALL_LABEL,
	CALL_OTHER_SET,
	TO_REGISTER,
	CALL_REGISTER,
	GO_BACK,
	LEAVE_HANDLER,
	CALL_SUPERVISOR,
	BARRIER,
	WAIT,
	START_TRANSACTION,
};

struct arm_block {
	enum arm_set set;
	const struct arm_ending *ending;
	enum arm_kind kind;
	bool is_conditional;
	unsigned percent_taken;
	size_t plain, target;
	uint32_t opcodes[MOST_PLAIN];
	uint64_t at[MOST_PLAIN + 2]; /* the plain instructions, the last one, and the end */
};

/* Set the members up to `blocks`. */
struct arm_program {
	uint64_t start;
	unsigned sets;
	bool traces_waits, has_transactions;

	struct arm_block blocks[MOST_ARM_BLOCKS];
	size_t count;
};

/*
 * Fills in the blocks, and the world's code. Only a block of the same set follows one that can go
 * on.
 */
void arm_program_write(struct arm_program *program, struct world *w);

/* The index of a random block of one of those sets, which the program must have. */
size_t arm_program_pick(const struct arm_program *program, struct world *w, unsigned sets);
