/*
 * A model of an Arm core. It takes a random path through a random program, and tells the model of a
 * trace unit what the ETMv4 and ETE specifications say that it must.
 */
#pragma once

#include "tests/support/arm_program.h"
#include "tests/support/etm_unit.h"

#define DEEPEST 64

enum feature {
	ETE = 1 << 0,
	SPECULATION = 1 << 1,
	RETURN_STACK = 1 << 2,
	BRANCH_BROADCAST = 1 << 3,
	TIMESTAMPS = 1 << 4,
	CYCLE_COUNTS = 1 << 5,
	WAITS = 1 << 6,
	Q_ELEMENTS = 1 << 7,
	SOURCE_ADDRESSES = 1 << 8,
	TRANSACTIONS = 1 << 9,
	RESTARTS = 1 << 10, /* Trace On, Discard and PE Reset */
	FEATURES = 1 << 11
};

/* An instruction. */
struct place {
	size_t block, index;
};

struct stack {
	struct place items[DEEPEST];
	size_t count;
};

struct core {
	struct world *w;
	unsigned features;
	struct arm_program program;
	struct etm_unit unit;

	struct place at, transaction;
	struct etm_context context;
	struct stack calls, handlers;
	struct stack returns;		 /* the trace unit's */
	bool owes_address, owes_context; /* to the unit, before its next P0 element */
	bool is_at_target;     /* of a branch or exception whose target only later trace tells */
	bool owes_anchor;      /* the address and context of a sync point, which may come late */
	unsigned hidden_paths; /* Q elements that hide branches */
};

/*
 * Draws a core's features and program, given only its world, and runs it. The world's branches get
 * a line each: the context ID, the source and the target.
 */
void core_walk(struct core *c);
void core_fini(struct core *c);

static inline bool is_m_profile(const struct core *c)
{
	return c->program.sets == T32_M;
}
