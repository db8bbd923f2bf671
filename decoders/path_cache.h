/*
 * Strides: the fast engines' memory of whole runs, for sinks that want only counts.
 *
 * A stride is what a few packets of branch bits, and any target address after them, did at one
 * place: where it led, what it did to the return stack, and which blocks it passed. When the same
 * comes again it costs one lookup and one counter, and no jump that depends on the traced program's
 * own. The newest return address is part of the key, so a return is in the stride like any branch.
 */
#pragma once

#include "base/pages.h"
#include "decoders/graph.h"
#include "decoders/return_stack.h"

#define HWT_PATH_PUSHES 2
#define HWT_PATH_LONGEST 48 /* in blocks */

/* Of trace from a start to its stop, so that a tally cannot overflow. */
#define HWT_PATH_MOST_BYTES HWT_KIB(64)

/* Making one costs about as much as they save on so many bytes of trace. */
#define HWT_PATH_PRICE 256

/* Addresses have 49 bits, which leaves room in each word of the key for something small. */
#define HWT_PATH_SPARE_BITS 15

/* Of one byte each. More would make fewer steps, but more strides that are seldom taken. */
#define HWT_PATH_PACKETS 3

struct hwt_path_input {
	uint64_t target; /* in the protocol's own terms */
	uint32_t bits;	 /* the packets; and in the top byte, how many branches are done with */
};

#define HWT_PATH_DONE_AT 24

/* One cache line. */
struct hwt_path {
	_Alignas(64) uint64_t place; /* the address, and the size of the range that is open there */
	uint64_t top; /* the newest return address or 0, and the graph's generation */
	uint64_t target;
	uint32_t bits;

	uint32_t hits;

	uint64_t next_place;
	uint64_t next_top; /* 0 if it is the one that a return uncovers */
	uint64_t middle;   /* between the two tops, if the return stack grows by two */
	uint16_t insns;
	uint8_t branches;
	int8_t growth, peak; /* of the return stack */
	uint8_t length;	     /* of its path */

	/* 0 if it takes all its input; else one more than the branches that it takes. */
	uint8_t stops_after;
};

struct hwt_path_step {
	struct hwt_block *block;
	bool taken;
};

struct hwt_path_entry {
	struct hwt_path *path;
	size_t first_step;
};

/* A zeroed one is empty. */
struct hwt_path_cache {
	struct hwt_pages table; /* open addressing; a free slot has no top */
	HWT_VEC(struct hwt_path_entry) entries;
	HWT_VEC(struct hwt_path_step) steps; /* each path's end with the block that it leads to */

	/* The return stack beneath its top, as words of keys. The first two stand for none. */
	uint64_t beneath[2 + HWT_RETURN_STACK_DEPTH + HWT_PATH_PUSHES];
	uint64_t bytes_taken; /* since the hits were last handed on */

	/*
	 * A stride pays only if it is taken again, so they must earn their keep: in bytes of trace
	 * taken. All trace earns a little too, so that after cold code they get another trial.
	 */
	size_t credit;
};

/* This forgets every stride, so there must be no hits. */
void hwt_path_cache_clear(struct hwt_path_cache *paths);
void hwt_path_cache_fini(struct hwt_path_cache *paths);

/* So many more bytes of trace are to be decoded. */
void hwt_path_cache_expect(struct hwt_path_cache *paths, size_t bytes);

static inline bool hwt_path_cache_is_due(const struct hwt_path_cache *paths)
{
	return paths->credit >= HWT_PATH_PRICE;
}

static inline bool hwt_path_fits(uint64_t address)
{
	return (uint64_t)hwt_sign_extend(address, 64 - HWT_PATH_SPARE_BITS) == address;
}

static inline uint64_t hwt_path_word(uint64_t address, uint64_t spare)
{
	return address << HWT_PATH_SPARE_BITS | spare;
}

static inline uint64_t hwt_path_address(uint64_t word)
{
	return (uint64_t)((int64_t)word >> HWT_PATH_SPARE_BITS);
}

static inline uint64_t hwt_path_spare(uint64_t word)
{
	return word & hwt_mask(HWT_PATH_SPARE_BITS);
}

static inline unsigned hwt_path_done(uint32_t bits)
{
	return bits >> HWT_PATH_DONE_AT;
}

static inline bool hwt_path_has_key(const struct hwt_path *path, uint64_t place, uint64_t top,
				    struct hwt_path_input input)
{
	return path->place == place && path->top == top && path->target == input.target &&
	       path->bits == input.bits;
}

/* ---- Making one. A protocol says which way each block goes. ---- */

struct hwt_walker;

struct hwt_path_draft {
	struct hwt_path path;
	struct hwt_walker *walker;
	struct hwt_block_ref ref; /* the next block */
	uint64_t range_size;
	uint64_t pushes[HWT_PATH_PUSHES];
	unsigned push_count;
	bool has_popped; /* the key's top */
	struct hwt_path_step *steps;
};

/* These give false if the stride has no room for that, and the draft is then spoilt. */
bool hwt_path_pass(struct hwt_path_draft *draft, bool taken);
bool hwt_path_leap(struct hwt_path_draft *draft, uint64_t target);
bool hwt_path_push(struct hwt_path_draft *draft, uint64_t address);

/* `*address` is 0 if the return stack is empty. */
bool hwt_path_pop(struct hwt_path_draft *draft, uint64_t *address);

/* Adds the next of the input's branches, and says whether that was the last. False if it cannot. */
typedef bool hwt_path_planner(struct hwt_path_draft *draft, unsigned done, bool *is_last);

/* ---- Taking them ---- */

/* The flow's place, which a loop keeps in registers. */
struct hwt_path_cursor {
	struct hwt_walker *walker;
	char *table;
	size_t mask; /* in bytes of the table */
	uint64_t place, top;
	uint64_t *second;	 /* in `beneath` */
	const uint64_t *crowded; /* from there on, a stride may push the oldest out */
	uint64_t tally;		 /* instructions, and in the upper half branches */
};

/* False if they cannot start here. */
bool hwt_path_cursor_start(struct hwt_path_cursor *s, struct hwt_walker *walker, uint64_t ip,
			   const struct hwt_return_stack *returns, unsigned deepest);

/* Hands the place back, after so many bytes of trace. Returns the address. */
uint64_t hwt_path_cursor_stop(struct hwt_path_cursor s, struct hwt_return_stack *returns,
			      size_t bytes);

/* Looks on from `slot`, and makes the stride if it is new. NULL if that cannot be done now. */
struct hwt_path *hwt_path_obtain(struct hwt_walker *walker, struct hwt_path *slot, uint64_t place,
				 uint64_t top, struct hwt_path_input input, hwt_path_planner *plan);

/* Makes room on the return stack for the stride, by forgetting the oldest. Returns `second`. */
uint64_t *hwt_path_cursor_forget(uint64_t *second, const uint64_t *crowded,
				 const struct hwt_path *path, struct hwt_walker *walker);

/* A jump on whether it calls or returns would be mispredicted, so it writes as if for both. */
HWT_INLINE void hwt_path_cursor_move_stack(struct hwt_path_cursor *s, const struct hwt_path *path)
{
	if (hwt_unlikely(s->second >= s->crowded))
		s->second = hwt_path_cursor_forget(s->second, s->crowded, path, s->walker);

	uint64_t uncovered = *s->second & (uint64_t)((int64_t)path->growth >> 63);

	s->second[1] = s->top;
	s->second[2] = path->middle;
	s->second += path->growth;
	s->top = path->next_top | uncovered;
}

/* Takes all of `*input`. If it cannot, that is left saying how much of it is done. */
HWT_INLINE bool hwt_path_cursor_take(struct hwt_path_cursor *s, struct hwt_path_input *input,
				     hwt_path_planner *plan, bool stacked)
{
	for (;;) {
		uint64_t hash = (input->target + input->bits * UINT64_C(0x9e3779b1)) *
				UINT64_C(0xc2b2ae3d27d4eb4f);

		hash += (s->place + 3 * s->top) * UINT64_C(0x9e3779b97f4a7c15);

		struct hwt_path *path = (void *)(s->table + (hash >> 40 & s->mask));
		if (hwt_unlikely(!hwt_path_has_key(path, s->place, s->top, *input))) {
			path = hwt_path_obtain(s->walker, path, s->place, s->top, *input, plan);
			if (!path)
				return false;
		}
		path->hits++;
		s->tally += path->insns + ((uint64_t)path->branches << 32);
		s->place = path->next_place;
		if (stacked)
			hwt_path_cursor_move_stack(s, path);
		if (hwt_likely(!path->stops_after))
			return true;
		if (path->stops_after == 1)
			return false;
		input->bits += (path->stops_after - 1u) << HWT_PATH_DONE_AT;
	}
}
