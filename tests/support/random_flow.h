/*
 * What the tests of random programs share. A program takes a random path, which is written down as
 * trace. The walk itself says what the branches were. Each engine must find them, however the work
 * is divided.
 */
#pragma once

#include "tests/support/fixture.h"

struct world {
	uint64_t round, seed;
	struct hwt_buffer code;	    /* at FIXTURE_CODE */
	struct hwt_buffer branches; /* that the walk took, as `decode -F ip,addr` lists them */
	unsigned instructions;	    /* that it ran */
};

void world_fini(struct world *w);

static inline uint64_t pick(struct world *w, uint64_t limit)
{
	return random_below(&w->seed, limit);
}

void world_branch(struct world *w, uint64_t from, uint64_t to);

/* Overwrites a few bytes. */
void world_damage(struct world *w, struct hwt_buffer *trace);

/* Tries `rounds` empty worlds. HWTRACE_ROUNDS and HWTRACE_FIRST_ROUND ask for others. */
void try_worlds(void (*try_world)(struct world *w), uint64_t rounds);

/* ---- These decode the fixture. ---- */

/*
 * The branches, into `out`, without the starts and ends of the trace. With `until_gap`, also
 * without all from the first gap on. `how` is options.
 */
const char *decode_branches(const char *how, bool until_gap, struct hwt_buffer *out);

/* Fails, and shows where, unless the first `length` bytes of two such lists are the same. */
void expect_same_branches(const struct world *w, const char *what, const char *a, const char *b,
			  size_t length);

/* `report` counts the walk's instructions. */
void expect_instructions(const struct world *w, const char *how);

/* The fast engine finds the walk: whole, in segments or in shards, on one thread or several. */
void expect_walk(const struct world *w);
void expect_walk_from_reference(const struct world *w);

/* With superblocks, and with the path cache too, the edges and ranges are those of single blocks.
 */
void expect_caches_to_change_nothing(const struct world *w, bool is_damaged);

/* For damaged trace: threads, shards and ways of counting make no difference. */
void expect_one_answer(const struct world *w);

/* And both engines find the same branches, as far as the first gap of either. */
void expect_engines_agree(const struct world *w);
