#include "decoders/superblock_cursor.h"

#include "decoders/side_exit.h"

/* A segment's first range is left for the merge to join, so no exit may count it. */
static bool is_between_ranges(const struct hwt_counters *counters)
{
	return !counters->counts_ranges ||
	       (counters->sink->result->has_first_range && !counters->range_size);
}

bool hwt_superblock_cursor_start(struct hwt_superblock_cursor *c,
				 struct hwt_superblocks *superblocks,
				 const struct hwt_superblock_rules *rules, struct hwt_block_ref ref,
				 struct hwt_return_stack *returns)
{
	const struct hwt_counters *counters = superblocks->counters;

	/* An exit cannot stop at a given instruction. */
	if (counters->boundary != HWT_NO_BOUNDARY || !is_between_ranges(counters) ||
	    !*counters->graph->generation || !hwt_superblocks_prepare(superblocks, rules))
		return false;
	c->superblocks = superblocks;
	c->older = returns;
	c->at = (struct hwt_superblock_position){ hwt_superblock_enter(superblocks, ref),
						  .free = c->stack };
	return c->at.superblock;
}

HWT_INLINE uint32_t superblock_in(uint32_t stack_entry)
{
	return (uint32_t)hwt_field(stack_entry, 0, HWT_SUPERBLOCK_BITS);
}

static struct hwt_block_ref first_block(const struct hwt_superblock_cursor *c, size_t superblock)
{
	return hwt_superblocks_locate(
		c->superblocks, hwt_superblock_start(c->superblocks, (uint32_t)superblock)->block);
}

struct hwt_block_ref hwt_superblock_cursor_stop(struct hwt_superblock_cursor *c)
{
	struct hwt_counters *counters = c->superblocks->counters;
	struct hwt_block_ref ref = first_block(c, c->at.superblock);

	for (const uint32_t *entry = c->stack; entry < c->at.free; entry++)
		hwt_return_stack_push(c->older,
				      hwt_block_start(first_block(c, superblock_in(*entry))));
	counters->thread_instructions += c->at.insns;
	counters->thread_branches += c->at.branches;
	counters->range_size =
		hwt_superblock_start(c->superblocks, (uint32_t)c->at.superblock)->range_size;
	counters->range_end = hwt_block_start(ref);
	return ref;
}

/* ---- The loop ---- */

/* What it works on. It is inlined, so that this stays in registers. */
struct loop {
	struct hwt_superblock_cursor *cursor;
	struct hwt_superblock_position at;
	char *table;
	const uint32_t *bottom, *limit; /* of the stack; past that the hardware forgets an entry */
};

HWT_INLINE struct loop loop_of(struct hwt_superblock_cursor *c)
{
	const struct hwt_superblocks *superblocks = c->superblocks;

	return (struct loop){ c, c->at, (char *)superblocks->tables->superblocks, c->stack,
			      c->stack + HWT_RETURN_STACK_DEPTH - c->older->count };
}

HWT_INLINE struct hwt_side_exit *exit_at(const struct loop *l, size_t offset)
{
	return (void *)(l->table + offset + l->at.superblock);
}

HWT_INLINE bool is_ready(const struct loop *l, const struct hwt_side_exit *exit)
{
	return hwt_likely(exit->hits > 0) && hwt_likely(l->at.free + exit->pushes <= l->limit);
}

HWT_INLINE bool has_return(const struct loop *l, const struct hwt_side_exit *exit)
{
	return hwt_likely(l->at.free + exit->pushes > l->bottom);
}

/* A jump on whether the exit calls would be mispredicted, so this writes the most that it can. */
HWT_INLINE void pass(struct loop *l, struct hwt_side_exit *exit)
{
	uint32_t *free = l->at.free;

	l->at.insns += exit->insns;
	l->at.branches += exit->branches;
	l->at.free += exit->pushes;
	exit->hits = (int16_t)(exit->hits + 1);
	memcpy(free, exit->returns, sizeof(exit->returns));
}

HWT_INLINE void drop_return(struct loop *l)
{
	uint64_t expected;

	if (hwt_likely(l->at.free > l->bottom))
		l->at.free--;
	else
		l->limit += hwt_return_stack_pop(l->cursor->older, &expected);
}

/* These give false, and change nothing, if it is no common case. */

HWT_INLINE bool take_return(struct loop *l, struct hwt_side_exit *exit, bool counts_returns)
{
	uint32_t from = exit->next;

	if (!has_return(l, exit))
		return false;
	pass(l, exit);
	l->at.superblock = superblock_in(*--l->at.free);
	if (counts_returns)
		*l->at.edge++ = (struct hwt_side_edge){ from, (uint32_t)l->at.superblock };
	return true;
}

HWT_INLINE bool take_bit(struct loop *l, struct hwt_side_exit *exit, bool counts_returns)
{
	if (!is_ready(l, exit))
		return false;
	if (hwt_unlikely(hwt_side_exit_kind(exit) != HWT_SIDE_DIRECT))
		return hwt_side_exit_kind(exit) == HWT_SIDE_RETURN &&
		       take_return(l, exit, counts_returns);
	l->at.superblock = exit->next;
	pass(l, exit);
	return true;
}

HWT_INLINE bool take_target(struct loop *l, struct hwt_side_exit *exit, bool counts_returns)
{
	struct hwt_side_edge edge = { exit->next, *l->at.target };
	bool is_return = hwt_side_exit_kind(exit) == HWT_SIDE_RETURN;

	if (!is_ready(l, exit) || hwt_unlikely(!edge.to) ||
	    hwt_unlikely(!is_return && hwt_side_exit_kind(exit) != HWT_SIDE_INDIRECT))
		return false;
	pass(l, exit);
	*l->at.edge = edge;
	l->at.edge += !is_return || counts_returns;
	l->at.superblock = edge.to;
	l->at.target++;
	if (is_return)
		drop_return(l);
	return true;
}

HWT_INLINE void take_common_choices(struct hwt_superblock_cursor *c, bool counts_returns)
{
	struct loop l = loop_of(c);

	for (;; l.at.choice++) {
		size_t choice = *l.at.choice;

		if (hwt_likely(choice < HWT_CHOICE_HAS_TARGET)) {
			if (!take_bit(&l, exit_at(&l, choice), counts_returns))
				break;
		} else if (choice == HWT_CHOICES_END ||
			   !take_target(&l, exit_at(&l, choice - HWT_CHOICE_HAS_TARGET),
					counts_returns)) {
			break;
		}
	}
	c->at = l.at;
}

/* ---- What stops the loop. Each function removes one obstacle, or gives false. ---- */

static void forget_oldest_return(struct hwt_superblock_cursor *c)
{
	if (c->older->count)
		c->older->count--;
	else
		memmove(c->stack, c->stack + 1,
			(size_t)(--c->at.free - c->stack) * sizeof(*c->stack));
}

static bool fetch_older_return(struct hwt_superblock_cursor *c)
{
	uint64_t address;

	if (!hwt_return_stack_pop(c->older, &address))
		return false;
	*c->at.free = hwt_superblock_find(c->superblocks, address);
	if (!*c->at.free) {
		hwt_return_stack_push(c->older, address);
		return false;
	}
	c->at.free++;
	return true;
}

/*
 * Takes some untaken branches out of the next choices. Those that take no branch cannot be made
 * shorter, so the first that does take one is. False if there is none yet.
 */
static bool shorten_choices(struct hwt_superblock_cursor *c, unsigned untaken)
{
	uint8_t *taking = c->at.choice;

	while (*taking == HWT_CHOICE_TAKES_NONE)
		taking++;
	if (*taking == HWT_CHOICES_END)
		return !untaken;
	if (hwt_choice_untaken(*taking) < untaken) {
		*taking += HWT_CHOICE_TAKES_NONE;
		c->at.choice++;
	}
	*taking -= hwt_choice_of(untaken);
	return true;
}

/* Where an exit that leaves its region leads now. 0 if only an engine can go there. */
static uint32_t find_other_region(struct hwt_superblocks *superblocks,
				  const struct hwt_side_exit_end *end)
{
	struct hwt_block_ref from = hwt_superblocks_locate(superblocks, end->block);
	uint32_t next = hwt_superblock_find(superblocks, hwt_block_successor(from, end->taken));
	struct hwt_block *block = hwt_superblock_start(superblocks, next)->block;

	return !end->stops_short || hwt_soon_needs_packet(superblocks, block) ? next : 0;
}

static bool take_rare_exit(struct hwt_superblock_cursor *c, struct hwt_side_exit *exit)
{
	struct hwt_superblocks *superblocks = c->superblocks;
	const struct hwt_side_exit_end *end = hwt_side_exit_end(superblocks, exit);
	uint32_t next = end->next ? end->next : find_other_region(superblocks, end);

	if (!next || (end->stops_short ? !shorten_choices(c, end->untaken)
				       : *c->at.choice & HWT_CHOICE_HAS_TARGET))
		return false;
	if (!end->next && end->taken)
		hwt_count_indirect(superblocks->counters, end->block,
				   hwt_superblock_start(superblocks, next)->block);

	struct loop l = loop_of(c);
	pass(&l, exit);
	l.at.superblock = next;
	l.at.choice += !end->stops_short;
	c->at = l.at;
	return true;
}

static bool remove_obstacle(struct hwt_superblock_cursor *c, const uint64_t *targets)
{
	struct loop l = loop_of(c);
	struct hwt_side_exit *exit = exit_at(&l, *c->at.choice & ~HWT_CHOICE_HAS_TARGET);
	enum hwt_side_exit_kind kind = hwt_side_exit_kind(exit);

	if (!exit->insns)
		return hwt_side_exit_build(c->superblocks, exit);
	if (exit->hits <= 0)
		return hwt_side_exit_touch(c->superblocks, exit);
	if (!is_ready(&l, exit)) {
		forget_oldest_return(c);
		return true;
	}
	if (kind == HWT_SIDE_RARE)
		return take_rare_exit(c, exit);
	if (!(*c->at.choice & HWT_CHOICE_HAS_TARGET))
		return kind == HWT_SIDE_RETURN && fetch_older_return(c);
	if (kind == HWT_SIDE_DIRECT)
		return false;
	*c->at.target = hwt_superblock_find(c->superblocks, targets[c->at.target - c->targets]);
	return *c->at.target;
}

static size_t branches_in(const uint8_t *choice)
{
	size_t branches = 0;

	for (; *choice != HWT_CHOICES_END; choice++)
		branches += hwt_choice_branches(*choice);
	return branches;
}

size_t hwt_superblock_cursor_take(struct hwt_superblock_cursor *c, uint8_t *choices,
				  const uint64_t *targets, size_t target_count)
{
	c->at.choice = choices;
	c->at.target = c->targets;
	c->at.edge = c->edges;
	hwt_superblocks_recall(c->superblocks, targets, target_count, c->targets);
	do {
		if (c->superblocks->counters->counts_ranges)
			take_common_choices(c, true);
		else
			take_common_choices(c, false);
	} while (*c->at.choice != HWT_CHOICES_END && remove_obstacle(c, targets));
	hwt_superblocks_count_edges(c->superblocks, c->edges, (size_t)(c->at.edge - c->edges));
	return branches_in(c->at.choice);
}
