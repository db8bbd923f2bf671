/*
 * Strides: the fast engines' memory of whole runs. A stride is what one packet did at one address:
 * where it led, which return addresses it pushed, and which blocks it passed. When the pair comes
 * again it costs one lookup and one counter, with no jump that depends on the traced program's own.
 * Strides serve only where nothing is wanted but counts.
 */
#pragma once

#include "decoders/graph.h"
#include "decoders/return_stack.h"

#define HWT_STRIDE_BITS 15
#define HWT_STRIDE_PUSHES 3
#define HWT_STRIDE_LONGEST 32

/* A key's `context` holds these, below the graph's generation. */
#define HWT_STRIDE_IS_LEAP 1u /* its input is an indirect branch's target, and not branch bits */
#define HWT_STRIDE_RANGE_SHIFT 1
#define HWT_STRIDE_RANGE_BITS 15

struct hwt_stride_key {
	uint64_t from, input, context;
};

enum hwt_stride_ending {
	HWT_STRIDE_GOES_ON, /* at `to`, with the bits in `rest` */
	HWT_STRIDE_RETURNS, /* the same, but to the address on the return stack */
	HWT_STRIDE_HALTS,   /* at `to`, which the next of those bits cannot take it past */
};

/* One cache line. */
struct hwt_stride {
	_Alignas(64) struct hwt_stride_key key;
	uint64_t to;
	int32_t pushes[HWT_STRIDE_PUSHES]; /* from `key.from` */
	uint32_t hits, rest, path;
	uint16_t range_after; /* the size of the open range, shifted as in a context */
	uint8_t length, push_count;
	uint8_t ending; /* enum hwt_stride_ending */
};

struct hwt_stride_step {
	struct hwt_block *block; /* NULL for the target of a return that is not known */
	bool taken;
};

/* A zeroed one is empty. A new stride takes the place of any that has its slot. */
struct hwt_strides {
	struct hwt_stride *table; /* within `memory` */
	void *memory;
	HWT_VEC(struct hwt_stride *) used;     /* those with hits */
	HWT_VEC(struct hwt_stride_step) paths; /* each ends with the block that it leads to */
};

/* These forget every stride, so there must be no hits. */
void hwt_strides_clear(struct hwt_strides *strides);
void hwt_strides_fini(struct hwt_strides *strides);

static inline bool hwt_strides_are_many(const struct hwt_strides *strides)
{
	return strides->paths.count > HWT_BIT(19);
}

static inline const struct hwt_stride_step *hwt_stride_path(const struct hwt_strides *strides,
							    const struct hwt_stride *stride)
{
	return &strides->paths.items[stride->path];
}

/* Of the range that was open at its start. */
static inline uint64_t hwt_stride_range_size(const struct hwt_stride *stride)
{
	return hwt_field(stride->key.context, HWT_STRIDE_RANGE_SHIFT, HWT_STRIDE_RANGE_BITS);
}

/* ---- Making one. A protocol says which way each block goes. ---- */

struct hwt_walker;

struct hwt_stride_draft {
	struct hwt_stride stride;
	struct hwt_walker *walker;
	struct hwt_spot spot; /* the next block */
	uint64_t range_size;
	struct hwt_stride_step *steps;
};

/* Passes the next block, and pushes its end if asked to. False if the stride has no room for it. */
bool hwt_stride_pass(struct hwt_stride_draft *draft, bool taken, bool pushes);

/* The same for an indirect branch. */
bool hwt_stride_leap(struct hwt_stride_draft *draft, uint64_t target, bool pushes);

/* Sets the draft's `rest` and `ending`. A leap that cannot be made halts, and has length 0. */
typedef void hwt_stride_planner(struct hwt_stride_draft *draft);

/* ---- Taking them ---- */

/* The flow's place, which a loop keeps in registers. */
struct hwt_strider {
	struct hwt_walker *walker;
	struct hwt_stride *table;
	uint64_t ip, generation, range;
	unsigned top, depth; /* of `returns` */
	struct hwt_return_stack *returns;
};

/* False if strides cannot be used just now. */
bool hwt_strider_start(struct hwt_strider *s, struct hwt_walker *walker, uint64_t ip,
		       struct hwt_return_stack *returns);

/* Hands the place back to the walker and the return stack. */
void hwt_strider_stop(struct hwt_strider s);

void hwt_stride_make(struct hwt_walker *walker, struct hwt_stride *slot, uint64_t from,
		     uint64_t input, uint64_t context, hwt_stride_planner *plan);
void hwt_stride_touch(struct hwt_walker *walker, struct hwt_stride *stride);

HWT_INLINE struct hwt_stride *hwt_strider_find(const struct hwt_strider *s, uint64_t input,
					       unsigned is_leap, hwt_stride_planner *plan)
{
	uint64_t context = s->generation | s->range | is_leap;
	uint64_t hash =
		(s->ip + (input * 0x9e3779b1 + context * 0x1003)) * UINT64_C(0x9e3779b97f4a7c15);
	struct hwt_stride *stride = &s->table[hash >> (64 - HWT_STRIDE_BITS)];

	if (hwt_unlikely((stride->key.from ^ s->ip) | (stride->key.input ^ input) |
			 (stride->key.context ^ context)))
		hwt_stride_make(s->walker, stride, s->ip, input, context, plan);
	return stride;
}

/* `deepest` is the depth of the return stack, or 0 if there is none. */
HWT_INLINE void hwt_strider_take(struct hwt_strider *s, struct hwt_stride *stride, unsigned deepest)
{
	/* One test finds both the first hit and a counter that is half full. */
	if (hwt_unlikely((int32_t)stride->hits++ <= 0))
		hwt_stride_touch(s->walker, stride);
	if (deepest) {
		/* Writing all of them costs less than a loop that the CPU cannot predict. */
		for (unsigned i = 0; i < HWT_STRIDE_PUSHES; i++)
			s->returns->addresses[(s->top + 1 + i) % HWT_RETURN_STACK_SLOTS] =
				s->ip + (uint64_t)stride->pushes[i];
		s->top += stride->push_count;
		s->depth = (unsigned)hwt_min(s->depth + stride->push_count, deepest);
	}
	s->ip = stride->to;
	s->range = stride->range_after;
}

HWT_INLINE uint64_t hwt_strider_peek(const struct hwt_strider *s)
{
	return s->returns->addresses[s->top % HWT_RETURN_STACK_SLOTS];
}

/* Drops the newest return address, if `is_due` and there is one. */
HWT_INLINE void hwt_strider_pop(struct hwt_strider *s, bool is_due)
{
	unsigned count = is_due & (s->depth != 0);

	s->top -= count;
	s->depth -= count;
}
