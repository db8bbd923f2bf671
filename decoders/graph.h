/*
 * The block graph: code disassembled once, on first use, into straight-line blocks that link to
 * their successors. Blocks are keyed by image offset, so processes that map a library at
 * different addresses share them. Each worker has its own graph.
 */
#pragma once

#include "decoders/insn.h"
#include "sideband/history.h"
#include "symbols/symbolizer.h"

/* The part of an image that one mapping shows. Links never leave it. */
struct hwt_region {
	struct hwt_image *image;
	uint64_t start, end; /* image offsets */
	enum hwt_mode mode;
};

/* Bounds the work spent on a stray address that lands in data. */
#define HWT_MOST_INSNS_IN_BLOCK 1024

/* One cache line. Both arrays are indexed by whether the last instruction branched. */
struct hwt_block {
	struct hwt_block *next[2]; /* NULL until followed, and always if in another region */
	uint64_t hits[2];	   /* since the counters were last flushed */
	uint64_t offset;
	const struct hwt_region *region;
	uint16_t size, insns;
	uint32_t superblock; /* that starts here, or 0; see decoders/superblocks.h */
	struct hwt_insn last;
};

/* A block at an address. Where there is no code, the block is empty and its exit is MISSING. */
struct hwt_block_ref {
	struct hwt_block *block;
	uint64_t bias; /* address minus offset */
};

static inline uint64_t hwt_block_start(struct hwt_block_ref ref)
{
	return ref.block->offset + ref.bias;
}

static inline uint64_t hwt_block_end(struct hwt_block_ref ref)
{
	return hwt_block_start(ref) + ref.block->size;
}

static inline uint64_t hwt_block_last(struct hwt_block_ref ref)
{
	return hwt_block_end(ref) - ref.block->last.size;
}

/* Where the block leads if its last instruction is not taken, or is a direct branch and is. */
static inline uint64_t hwt_block_successor(struct hwt_block_ref ref, bool taken)
{
	return hwt_block_end(ref) + (uint64_t)(taken ? ref.block->last.displacement : 0);
}

static inline bool hwt_block_is_missing(struct hwt_block_ref ref)
{
	return ref.block->last.exit == HWT_EXIT_MISSING;
}

/* The first and last instructions of a block that has code. */
static inline struct hwt_location hwt_block_location(struct hwt_block_ref ref)
{
	return (struct hwt_location){ hwt_block_start(ref), ref.block->region->image,
				      ref.block->offset };
}

static inline struct hwt_location hwt_block_last_location(struct hwt_block_ref ref)
{
	return (struct hwt_location){ hwt_block_last(ref), ref.block->region->image,
				      hwt_block_last(ref) - ref.bias };
}

/* How a block lies among the functions. These are bits of its `last.marks`. */
enum hwt_block_mark {
	HWT_BLOCK_MARKED = 1,
	HWT_BLOCK_JUMPS_WITHIN = 2, /* it ends in a direct jump that stays in its function */
	HWT_BLOCK_FALLS_OUT = 4,    /* it can run on into the next function, without a branch */
};

/* Sets the marks, if that has not been done. It needs symbols, so only some sinks ask for it. */
void hwt_block_mark(struct hwt_block *block);

#define HWT_GRAPH_CACHE_SIZE 8192

struct hwt_graph {
	/* Answers the address lookups of indirect branches and returns. */
	struct hwt_graph_cache_entry {
		uint64_t address;
		const uint64_t *generation;
		struct hwt_block_ref ref;
	} cache[HWT_GRAPH_CACHE_SIZE];
	const uint64_t *generation; /* a number for `memory_map` and `mode` together */

	const struct hwt_history *history;
	struct hwt_memory_map memory_map;
	enum hwt_mode mode;
	struct hwt_mapping recent;		/* the last mapping found in `memory_map` */
	const struct hwt_region *recent_region; /* of that; NULL until it is needed */
	struct hwt_map generations, regions;
	struct {
		struct hwt_block **slots; /* open addressing */
		size_t count, capacity;
	} blocks;
	struct hwt_block missing;
	struct hwt_arena block_arena, arena;
	bool out_of_memory;
};

void hwt_graph_init(struct hwt_graph *graph, const struct hwt_history *history);
void hwt_graph_fini(struct hwt_graph *graph);

/* The bytes of memory that it takes. */
size_t hwt_graph_size(const struct hwt_graph *graph);

/* Every block is then invalid. */
void hwt_graph_clear(struct hwt_graph *graph);

/* Chooses the code that addresses refer to from now on. */
void hwt_graph_set_memory_map(struct hwt_graph *graph, struct hwt_memory_map memory_map,
			      enum hwt_mode mode);

static inline void hwt_graph_set_mode(struct hwt_graph *graph, enum hwt_mode mode)
{
	if (mode != graph->mode)
		hwt_graph_set_memory_map(graph, graph->memory_map, mode);
}

/* The mapping at an address, valid until the next call; NULL if there is none. */
const struct hwt_mapping *hwt_graph_mapping(struct hwt_graph *graph, uint64_t address);

struct hwt_location hwt_graph_location(struct hwt_graph *graph, uint64_t address);

/* The code from `address` on; none if it is unmapped or its image is missing. */
struct hwt_cursor hwt_graph_code(struct hwt_graph *graph, uint64_t address);

struct hwt_block_ref hwt_graph_find_uncached(struct hwt_graph *graph, uint64_t address);

/* The block at hwt_block_successor(), which becomes a link if it is in the same region. */
struct hwt_block_ref hwt_graph_link(struct hwt_graph *graph, struct hwt_block_ref from, bool taken);

/* The same, but NULL if it is not. So no other file is opened for code that may never run. */
struct hwt_block *hwt_graph_link_within(struct hwt_graph *graph, struct hwt_block *from,
					bool taken);

HWT_INLINE struct hwt_graph_cache_entry *hwt_graph_cache_slot(struct hwt_graph *graph,
							      uint64_t address)
{
	return &graph->cache[(address ^ (address >> 13)) % HWT_GRAPH_CACHE_SIZE];
}

/* The block that starts at `address`. */
HWT_INLINE struct hwt_block_ref hwt_graph_find(struct hwt_graph *graph, uint64_t address)
{
	const struct hwt_graph_cache_entry *entry = hwt_graph_cache_slot(graph, address);

	if (hwt_likely(entry->address == address && entry->generation == graph->generation))
		return entry->ref;
	return hwt_graph_find_uncached(graph, address);
}

/*
 * The call that ends `ref` is taken, so its return address will be looked up. A large program has
 * more of those than the cache holds, but the call's block links to the one that follows it.
 */
HWT_INLINE void hwt_graph_expect_return(struct hwt_graph *graph, struct hwt_block_ref ref)
{
	struct hwt_block_ref next = { ref.block->next[false], ref.bias };

	if (hwt_unlikely(!next.block)) {
		hwt_graph_link_within(graph, ref.block, false);
		return;
	}
	*hwt_graph_cache_slot(graph, hwt_block_end(ref)) =
		(struct hwt_graph_cache_entry){ hwt_block_end(ref), graph->generation, next };
}
