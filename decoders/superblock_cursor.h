/* Follows a trace's choices from superblock to superblock, and counts the exits. */
#pragma once

#include "decoders/exit_choices.h"
#include "decoders/return_stack.h"

struct hwt_superblock_position {
	size_t superblock;
	uint32_t *free; /* in the stack */
	uint64_t insns, branches;
	uint8_t *choice;
	uint32_t *target;
	struct hwt_side_edge *edge;
};

struct hwt_superblock_cursor {
	struct hwt_superblocks *superblocks; /* borrowed */
	struct hwt_superblock_position at;

	/* The newest part of the return stack, as an exit has it. The rest stays in the engine's.
	 */
	uint32_t stack[HWT_RETURN_STACK_DEPTH + HWT_EXIT_PUSHES];
	struct hwt_return_stack *older; /* borrowed */

	/*
	 * Targets are looked up before the loop, and edges counted after it. In the loop each would
	 * wait for memory in turn.
	 */
	uint32_t targets[HWT_MOST_TARGETS];
	struct hwt_side_edge edges[HWT_MOST_CHOICES + 1];
};

/* False if superblocks cannot be used here. */
bool hwt_superblock_cursor_start(struct hwt_superblock_cursor *c,
				 struct hwt_superblocks *superblocks,
				 const struct hwt_superblock_rules *rules, struct hwt_block_ref ref,
				 struct hwt_return_stack *returns);

/*
 * Takes the choices up to one that only an engine can take, and may change the rest. Returns how
 * many branches those stand for. There is a target for each choice that has the flag.
 */
size_t hwt_superblock_cursor_take(struct hwt_superblock_cursor *c, uint8_t *choices,
				  const uint64_t *targets, size_t target_count);

/* Updates the engine's return stack and the counters, and returns the block that is next. */
struct hwt_block_ref hwt_superblock_cursor_stop(struct hwt_superblock_cursor *c);
