/*
 * The path cache remembers what a few packets did at one address, so that the same packets there
 * cost one lookup the next time. libxdc's trace cache works on the same idea.
 *
 * A path holds where the flow ended up, what it did to the return stack, and which blocks and
 * function boundaries it passed. Replaying one takes no jump that depends on the traced program's
 * own, so the host's branch predictor does not pay for that program's mispredictions. The newest
 * return address is part of the key, so a compressed return fits in a path like any other branch.
 *
 * It serves sinks that want counts, transfers or batches of branches, but not each run. With it,
 * counting the benchmark's workload is nearly twice as fast. Large programs such as Python and GCC
 * seldom repeat a path, and their counts gain nothing.
 */
#pragma once

#include "base/pages.h"
#include "decoders/counters.h"
#include "decoders/event_queue.h"
#include "decoders/return_stack.h"

/* The most that one path holds. */
#define HWT_PATH_PUSHES 2
#define HWT_PATH_BLOCKS 48
#define HWT_PATH_TRANSFERS 8

/*
 * How many one-byte packets a key holds. More means fewer lookups, but fewer hits. Three are 1.4 to
 * 1.6 times as fast as one.
 */
#define HWT_PATH_PACKETS 3

/* The most trace between starting and stopping a cursor, so that its counts cannot overflow. */
#define HWT_PATH_MOST_BYTES HWT_KIB(64)

/*
 * Adding a path costs about as much time as the cache saves on so many bytes of trace, so paths are
 * added only while the cache earns that. Without this limit, GCC's trace takes 3.2 times as long.
 */
#define HWT_PATH_COST 256

/*
 * Plain counts are fast without the cache too. Paths then win only while they fit in the CPU's
 * caches, so the cost grows by one for so many paths. That makes GCC's ETM trace a sixth faster.
 */
#define HWT_PATHS_PER_EXTRA_COST 8

/* Addresses have 49 bits, so each word of a key has room for a small tag below its address. */
#define HWT_PATH_TAG_BITS 15

/* The trace's part of a key. */
struct hwt_path_input {
	uint64_t target; /* the address after the packets, encoded as the protocol likes */
	uint32_t bits;	 /* the packets; and in the top byte, how many of their branches are done */
};

#define HWT_PATH_DONE_AT 24

/* One cache line. The first four members are the key. */
struct hwt_path {
	_Alignas(64) uint64_t ip; /* tagged with the size of the range that is open there */
	uint64_t top; /* the newest return address or 0, tagged with the graph's generation */
	uint64_t target;
	uint32_t bits;

	uint32_t hits;

	uint64_t next_ip;
	uint64_t next_top; /* 0 if it is the one that a return uncovers */
	uint64_t middle;   /* between the two tops, if the return stack grows by two */
	uint16_t insns;
	uint8_t branches;
	int8_t growth, peak; /* of the return stack */
	uint8_t block_count, transfer_count;

	/* 0 if it consumes all its input; else 1 + the number of branches that it takes. */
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

struct hwt_path_cache {
	struct hwt_counters *counters; /* borrowed */
	struct hwt_event_queue *queue; /* borrowed */
	size_t most_slots;	       /* 0 turns the cache off */
	bool is_enabled, has_transfers, has_plain_counts;
	bool has_every_branch; /* as a transfer without a function, for a sink that takes batches */

	struct hwt_pages table; /* open addressing; a free slot has no top */
	HWT_VEC(struct hwt_path_entry) entries;
	HWT_VEC(struct hwt_path_step) steps; /* each path's blocks, and then the one it leads to */

	HWT_VEC(struct hwt_transfer *) transfers; /* by slot: the first of its path's */
	struct hwt_arena transfer_arena;

	/* The return stack below its top, as tagged words. The first two are padding. */
	uint64_t returns[2 + HWT_RETURN_STACK_DEPTH + HWT_PATH_PUSHES];
	uint64_t unflushed_bytes; /* of trace replayed since the hits last went to the counters */

	/*
	 * A path pays only if it is hit again, so adding one spends credit, and each byte of trace
	 * that is replayed earns some. All trace earns a little, so that the cache is tried again
	 * after cold code.
	 */
	size_t credit, cost;
};

void hwt_path_cache_init(struct hwt_path_cache *cache, struct hwt_counters *counters,
			 struct hwt_event_queue *queue, size_t memory);
void hwt_path_cache_fini(struct hwt_path_cache *cache);

/* Adds the paths' hits to the counters of their blocks. */
void hwt_path_cache_flush(struct hwt_path_cache *cache);

/* These two forget every path, so flush first. */
void hwt_path_cache_clear(struct hwt_path_cache *cache);
void hwt_path_cache_configure(struct hwt_path_cache *cache, const struct hwt_sink_ops *ops,
			      bool is_timed);

/* So many more bytes of trace are to be decoded. */
void hwt_path_cache_expect(struct hwt_path_cache *cache, size_t bytes);

static inline bool hwt_path_cache_is_worthwhile(const struct hwt_path_cache *cache)
{
	return cache->is_enabled && cache->credit >= cache->cost;
}

/* Whether an address survives being tagged. */
static inline bool hwt_path_fits(uint64_t address)
{
	return (uint64_t)hwt_sign_extend(address, 64 - HWT_PATH_TAG_BITS) == address;
}

static inline uint64_t hwt_path_word(uint64_t address, uint64_t tag)
{
	return address << HWT_PATH_TAG_BITS | tag;
}

static inline uint64_t hwt_path_address(uint64_t word)
{
	return (uint64_t)((int64_t)word >> HWT_PATH_TAG_BITS);
}

static inline uint64_t hwt_path_tag(uint64_t word)
{
	return word & hwt_mask(HWT_PATH_TAG_BITS);
}

static inline unsigned hwt_path_done(uint32_t bits)
{
	return bits >> HWT_PATH_DONE_AT;
}

static inline bool hwt_path_has_key(const struct hwt_path *path, uint64_t ip, uint64_t top,
				    struct hwt_path_input input)
{
	return path->ip == ip && path->top == top && path->target == input.target &&
	       path->bits == input.bits;
}

/* ---- Building a path. The protocol says which way each block goes. ---- */

struct hwt_path_builder {
	struct hwt_path path;
	struct hwt_path_cache *cache;
	struct hwt_block_ref ref; /* the next block */
	uint64_t range_size;
	uint64_t pushes[HWT_PATH_PUSHES];
	unsigned push_count;
	bool has_popped; /* the key's top */
	struct hwt_path_step *steps;
	struct hwt_transfer *transfers;
};

/* These give false if the path cannot hold that, and the builder must then be thrown away. */
bool hwt_path_add_direct(struct hwt_path_builder *builder, bool taken);
bool hwt_path_add_indirect(struct hwt_path_builder *builder, uint64_t target);
bool hwt_path_push(struct hwt_path_builder *builder, uint64_t address);

/* `*address` is 0 if the return stack is empty. */
bool hwt_path_pop(struct hwt_path_builder *builder, uint64_t *address);

/* Adds the next of the input's branches, and says whether that was the last. False if it cannot. */
typedef bool hwt_path_extend_fn(struct hwt_path_builder *builder, unsigned done, bool *is_last);

/* Probes on from `slot`, and builds the path if it is new. NULL if that cannot be done now. */
HWT_COLD struct hwt_path *hwt_path_obtain(struct hwt_path_cache *cache, struct hwt_path *slot,
					  uint64_t ip, uint64_t top, struct hwt_path_input input,
					  hwt_path_extend_fn *extend);

/* Makes sure that the table has a free slot. False if memory ran out. */
bool hwt_path_cache_make_room(struct hwt_path_cache *cache);

/* So many bytes of trace have been replayed. */
void hwt_path_cache_note_replay(struct hwt_path_cache *cache, size_t bytes);
