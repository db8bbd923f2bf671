#include "decoders/side_exit.h"

/* What an exit holds. Any one block fits. */
#define MOST_INSNS UINT16_MAX
#define MOST_BRANCHES UINT8_MAX

/* Code that needs no packet for so many blocks may be jumping in a circle. */
#define MOST_DIRECT_BLOCKS 256

_Static_assert(sizeof(struct hwt_side_exit) == 16, "an exit is a quarter of a cache line");
_Static_assert(HWT_MOST_INSNS_IN_BLOCK <= MOST_INSNS, "an exit holds at least one block");

struct builder {
	struct hwt_superblocks *superblocks;
	struct hwt_side_exit exit;
	struct hwt_side_exit_end end;
	struct hwt_block *next; /* the block after `end`; NULL if no link leads there */
	uint64_t range_size;
};

static struct hwt_block *linked_successor(const struct builder *b, struct hwt_block *block,
					  bool taken)
{
	return hwt_graph_link_within(b->superblocks->counters->graph, block, taken);
}

static bool pushes_return(const struct builder *b)
{
	return b->superblocks->rules->pushes_return(&b->next->last);
}

static bool has_room(const struct builder *b, bool taken)
{
	return b->exit.insns + b->next->insns <= MOST_INSNS &&
	       b->exit.branches + taken <= MOST_BRANCHES &&
	       b->exit.pushes + pushes_return(b) <= HWT_EXIT_PUSHES;
}

static bool push_return(struct builder *b)
{
	struct hwt_block *after = linked_successor(b, b->next, false);
	uint32_t superblock = after ? hwt_superblock_at(b->superblocks, after) : 0;

	b->exit.returns[b->exit.pushes] |= superblock;
	b->exit.pushes++;
	return superblock;
}

static bool add_block(struct builder *b, bool taken)
{
	struct hwt_block *block = b->next;

	if (pushes_return(b) && !push_return(b))
		return false;
	b->exit.insns += block->insns;
	b->exit.branches += taken;
	b->range_size =
		taken || !b->superblocks->counters->counts_ranges ? 0 : b->range_size + block->size;
	b->end.block = block;
	b->end.taken = taken;
	b->next = taken && !hwt_exit_is_direct(block->last.exit)
			  ? NULL
			  : linked_successor(b, block, taken);
	return true;
}

bool hwt_soon_needs_packet(const struct hwt_superblocks *superblocks, struct hwt_block *block)
{
	for (unsigned left = MOST_DIRECT_BLOCKS; block && left; left--) {
		if (!superblocks->rules->needs_no_packet(&block->last))
			return true;
		block = hwt_graph_link_within(superblocks->counters->graph, block,
					      hwt_exit_is_direct(block->last.exit));
	}
	return false;
}

/* Adds blocks until `untaken` branches are passed, and the one after them is taken. */
static bool add_blocks(struct builder *b, unsigned untaken)
{
	const struct hwt_superblock_rules *rules = b->superblocks->rules;

	while (b->end.untaken < HWT_SUPERBLOCK_BRANCHES && b->next) {
		const struct hwt_insn *last = &b->next->last;
		bool needs_packet = !rules->needs_no_packet(last);
		bool taken =
			needs_packet ? b->end.untaken == untaken : hwt_exit_is_direct(last->exit);

		if (needs_packet &&
		    (taken ? last->exit >= HWT_EXIT_FAR : last->exit != HWT_EXIT_CONDITIONAL))
			return false;
		if (!has_room(b, taken))
			break;
		if (!add_block(b, taken))
			return false;
		if (needs_packet && taken)
			return true;
		b->end.untaken += needs_packet;
	}
	b->end.stops_short = b->end.untaken < HWT_SUPERBLOCK_BRANCHES;
	return !b->end.stops_short || !b->next || hwt_soon_needs_packet(b->superblocks, b->next);
}

static enum hwt_side_exit_kind kind_of(const struct builder *b)
{
	enum hwt_exit exit = b->end.block->last.exit;

	if (b->end.taken && !hwt_exit_is_direct(exit))
		return exit == HWT_EXIT_RETURN ? HWT_SIDE_RETURN : HWT_SIDE_INDIRECT;
	return b->end.stops_short || !b->next ? HWT_SIDE_RARE : HWT_SIDE_DIRECT;
}

/* Where a range is open, the next superblock is this exit's own, so that it knows the range. */
static bool link_exit(struct builder *b)
{
	struct hwt_superblocks *superblocks = b->superblocks;
	struct hwt_superblock_start next = { b->next, b->range_size };
	enum hwt_side_exit_kind kind = kind_of(b);

	if (next.block)
		b->end.next = next.range_size ? hwt_superblock_add(superblocks, next)
					      : hwt_superblock_at(superblocks, next.block);
	if (!b->end.next && (next.block || next.range_size))
		return false;
	b->exit.next = kind == HWT_SIDE_DIRECT
			       ? b->end.next
			       : (uint32_t)superblocks->ends.count * HWT_SIDE_KINDS + kind;
	return kind == HWT_SIDE_DIRECT || hwt_vec_push(&superblocks->ends, b->end);
}

bool hwt_side_exit_build(struct hwt_superblocks *superblocks, struct hwt_side_exit *exit)
{
	size_t offset = hwt_side_exit_offset(superblocks, exit);
	const struct hwt_superblock_start *start =
		hwt_superblock_start(superblocks, (uint32_t)offset);
	unsigned untaken = offset % sizeof(struct hwt_superblock) / sizeof(*exit);
	struct builder b = { superblocks, .end.block = start->block, .next = start->block,
			     .range_size = start->range_size };

	if (!add_blocks(&b, untaken) || !link_exit(&b))
		return false;
	*exit = b.exit;
	return true;
}
