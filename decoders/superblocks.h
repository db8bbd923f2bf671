/*
 * Superblocks count a large program, whose paths seldom come again and so are not cached.
 *
 * A superblock is the code that runs from one block on while no conditional branch is taken. It has
 * a side exit for each of those branches. The number of branches that were not taken thus selects
 * an exit, which stands for all the blocks, direct jumps and calls up to there. An exit is a
 * quarter of a cache line, where each block is a whole one.
 *
 * Like blocks, superblocks know no addresses, so all processes that run a file share them. Only
 * Intel PT uses them. ETM spends an atom on each jump and an address on each return, and
 * there they were slower than single blocks.
 */
#pragma once

#include "base/pages.h"
#include "decoders/counters.h"

/* A superblock passes so many conditional branches. Its last exit is for taking none of them. */
#define HWT_SUPERBLOCK_BRANCHES 6

#define HWT_EXIT_PUSHES 2

/* What the trace does at the last instruction of a block. */
struct hwt_superblock_rules {
	bool (*needs_no_packet)(const struct hwt_insn *last);
	bool (*pushes_return)(const struct hwt_insn *last);
};

enum hwt_side_exit_kind {
	HWT_SIDE_DIRECT, /* its `next` is a superblock */
	HWT_SIDE_RETURN,
	HWT_SIDE_INDIRECT,
	HWT_SIDE_RARE, /* it leaves its region, or stops short because it is full */
	HWT_SIDE_KINDS
};

/* A superblock is named by its offset in the table, which has so many bits. 0 is none. */
#define HWT_SUPERBLOCK_BITS 24

/* Each number takes whole bytes, so that the loop need not unpack it. A zeroed exit is unbuilt. */
struct hwt_side_exit {
	/* Unless it is direct: its kind, plus HWT_SIDE_KINDS times an index in `ends`. */
	uint32_t next;
	union {
		/* Where its calls return to. Only the low HWT_SUPERBLOCK_BITS of each count. */
		uint32_t returns[HWT_EXIT_PUSHES];
		struct {
			uint32_t : HWT_SUPERBLOCK_BITS, pushes : 8;
			uint32_t : HWT_SUPERBLOCK_BITS, branches : 8;
		};
	};
	int16_t hits; /* it must be touched unless this is positive */
	uint16_t insns;
};

static inline enum hwt_side_exit_kind hwt_side_exit_kind(const struct hwt_side_exit *exit)
{
	return exit->next % HWT_SIDE_KINDS;
}

/* Seven exits, since with eight the first ones would all compete for half of the CPU's cache. */
struct hwt_superblock {
	struct hwt_side_exit exits[HWT_SUPERBLOCK_BRANCHES + 1];
};

struct hwt_superblock_start {
	struct hwt_block *block;
	uint64_t range_size; /* of the range that is open there, if ranges are counted */
};

/* How an exit that is not direct ends. All but the block is for rare ones. */
struct hwt_side_exit_end {
	struct hwt_block *block;
	uint32_t next; /* 0 if that is in another region */
	bool taken;
	bool stops_short;
	uint8_t untaken; /* how many conditional branches it passes */
};

/* Remembers what hwt_superblock_enter() said of an address. */
struct hwt_superblock_target {
	uint64_t address;
	uint32_t generation, superblock;
};

/* An exit that is not direct, and where it led. */
struct hwt_side_edge {
	uint32_t from; /* the exit's `next` */
	uint32_t to;
};

struct hwt_side_edge_count {
	struct hwt_side_edge edge;
	uint64_t times;
};

#define HWT_SUPERBLOCK_HASH_BITS 15
#define HWT_MOST_SUPERBLOCKS (HWT_BIT(HWT_SUPERBLOCK_BITS) / sizeof(struct hwt_superblock))

/* The first two are by hash. A collision replaces the older entry, and flushes an edge. */
struct hwt_superblock_tables {
	struct hwt_superblock_target targets[1 << HWT_SUPERBLOCK_HASH_BITS];
	struct hwt_side_edge_count edges[1 << HWT_SUPERBLOCK_HASH_BITS];
	struct hwt_superblock superblocks[HWT_MOST_SUPERBLOCKS];
};

/* Zero it, and set the first member, which is borrowed. */
struct hwt_superblocks {
	struct hwt_counters *counters;

	const struct hwt_superblock_rules *rules;
	struct hwt_pages pages;
	struct hwt_superblock_tables *tables;	     /* in those */
	HWT_VEC(struct hwt_superblock_start) starts; /* by superblock */
	HWT_VEC(struct hwt_side_exit_end) ends;
	HWT_VEC(struct hwt_side_exit *) touched; /* the exits whose hits are not 0 */
	HWT_VEC(struct hwt_side_edge_count *) used_edges;

	/* By generation and region. So a loop need not know where the code that it is in lies. */
	struct hwt_map biases;
	struct hwt_arena bias_arena;
};

/* The blocks must still be valid. Flush first, or the hits are lost. It can be used again. */
void hwt_superblocks_clear(struct hwt_superblocks *superblocks);

/* Adds the exits' hits to the counters of their blocks. */
void hwt_superblocks_flush(struct hwt_superblocks *superblocks);

/* The bytes of memory in use. */
size_t hwt_superblocks_size(const struct hwt_superblocks *superblocks);

/* Starts afresh if the table is full. False if memory ran out. */
bool hwt_superblocks_prepare(struct hwt_superblocks *superblocks,
			     const struct hwt_superblock_rules *rules);

/* A new one, or the one that starts at the block with no range open. 0 if there is no room. */
uint32_t hwt_superblock_add(struct hwt_superblocks *superblocks, struct hwt_superblock_start start);
uint32_t hwt_superblock_at(struct hwt_superblocks *superblocks, struct hwt_block *block);

/*
 * As hwt_superblock_at(), and it notes where that code lies. Also 0 if there is no code, or if the
 * process has the same code at another address too.
 */
uint32_t hwt_superblock_enter(struct hwt_superblocks *superblocks, struct hwt_block_ref ref);

/* The block's address, if the flow has reached it from where a superblock was entered. */
struct hwt_block_ref hwt_superblocks_locate(const struct hwt_superblocks *superblocks,
					    struct hwt_block *block);

/* Makes its hits positive. False if memory ran out. */
bool hwt_side_exit_touch(struct hwt_superblocks *superblocks, struct hwt_side_exit *exit);

/* hwt_superblock_enter() for the block at an address. */
uint32_t hwt_superblock_find(struct hwt_superblocks *superblocks, uint64_t address);

/* The same for many addresses, but it gives 0 for those that have not been found lately. */
void hwt_superblocks_recall(const struct hwt_superblocks *superblocks, const uint64_t *addresses,
			    size_t count, uint32_t *found);

void hwt_superblocks_count_edges(struct hwt_superblocks *superblocks,
				 const struct hwt_side_edge *edges, size_t count);

static inline const struct hwt_superblock_start *
hwt_superblock_start(const struct hwt_superblocks *superblocks, uint32_t superblock)
{
	return &superblocks->starts.items[superblock / sizeof(struct hwt_superblock)];
}

static inline size_t hwt_side_exit_offset(const struct hwt_superblocks *superblocks,
					  const struct hwt_side_exit *exit)
{
	return (size_t)((const char *)exit - (const char *)superblocks->tables->superblocks);
}

static inline const struct hwt_side_exit_end *
hwt_side_exit_end(const struct hwt_superblocks *superblocks, const struct hwt_side_exit *exit)
{
	return &superblocks->ends.items[exit->next / HWT_SIDE_KINDS];
}
