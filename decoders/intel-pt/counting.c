#include "decoders/intel-pt/counting.h"

#define NO_BITS HWT_BIT(63)

#define MOST_JUMPS 8

struct loop {
	struct hwt_counters *counters;
	struct hwt_graph *graph;
	struct hwt_return_stack *returns;
	struct hwt_block_ref ref; /* the next block to run */
	uint64_t insns, branches;
};

/* Functions that return bool give false, and leave the block uncounted, if it is no common case. */

HWT_INLINE bool count(struct loop *l, uint64_t taken)
{
	struct hwt_block *block = l->ref.block;

	if (hwt_unlikely(!block->hits[taken]))
		return false;
	block->hits[taken]++;
	l->insns += block->insns;
	l->branches += taken;
	return true;
}

HWT_INLINE bool follow_link(struct loop *l, uint64_t taken)
{
	struct hwt_block *next = l->ref.block->next[taken];

	if (hwt_unlikely(!next || !count(l, taken)))
		return false;
	l->ref.block = next;
	return true;
}

/* Code can jump in a circle that needs no packet. The fast engine must then take all of that. */
HWT_INLINE bool soon_needs_packet(const struct hwt_block *block)
{
	for (unsigned left = MOST_JUMPS; block && left; left--, block = block->next[true]) {
		if (!hwt_pt_needs_no_packet(block->last.exit))
			return true;
	}
	return false;
}

HWT_INLINE bool follow_jump_or_call(struct loop *l)
{
	struct hwt_block_ref from = l->ref;

	if (!soon_needs_packet(from.block->next[true]) || !follow_link(l, true))
		return false;
	if (hwt_pt_pushes_return(&from.block->last))
		hwt_pt_push_return(l->returns, l->graph, from);
	return true;
}

HWT_INLINE bool follow_compressed_return(struct loop *l)
{
	uint64_t target = 0;

	if (hwt_unlikely(!l->returns->count || !count(l, true)))
		return false;
	hwt_return_stack_pop(l->returns, &target);
	l->ref = hwt_graph_find(l->graph, target);
	return true;
}

/* Returns the bits that it could not use. */
HWT_INLINE uint64_t take_bits(struct loop *l, uint64_t bits)
{
	while (bits << 1) {
		enum hwt_exit exit = l->ref.block->last.exit;
		uint64_t taken = bits >> 63;

		if (hwt_likely(exit == HWT_EXIT_CONDITIONAL)) {
			if (!follow_link(l, taken))
				break;
			bits <<= 1;
		} else if (hwt_exit_is_direct(exit)) {
			if (!follow_jump_or_call(l))
				break;
		} else {
			if (hwt_unlikely(exit != HWT_EXIT_RETURN || !taken) ||
			    !follow_compressed_return(l))
				break;
			bits <<= 1;
		}
	}
	return bits;
}

HWT_INLINE bool take_target(struct loop *l, uint64_t target)
{
	while (!hwt_exit_is_indirect(l->ref.block->last.exit)) {
		enum hwt_exit exit = l->ref.block->last.exit;

		if ((exit != HWT_EXIT_JUMP && exit != HWT_EXIT_CALL) || !follow_jump_or_call(l))
			return false;
	}

	struct hwt_block_ref from = l->ref;
	uint64_t expected;

	if (from.block->last.exit == HWT_EXIT_FAR || !count(l, true))
		return false;
	if (from.block->last.exit == HWT_EXIT_INDIRECT_CALL)
		hwt_pt_push_return(l->returns, l->graph, from);
	else if (from.block->last.exit == HWT_EXIT_RETURN)
		hwt_return_stack_pop(l->returns, &expected);
	l->ref = hwt_graph_find(l->graph, target);
	hwt_count_indirect(l->counters, from.block, l->ref.block);
	return true;
}

/* Takes a TIP, or steps over a PAD or a timing packet. */
HWT_INLINE bool take_other_packet(struct loop *l, struct hwt_cursor *packets, uint64_t *last_ip)
{
	struct hwt_cursor c = *packets;
	uint8_t first = hwt_cursor_u8(&c);
	size_t size = hwt_pt_tip_sizes[first];

	if (!size) {
		size = hwt_pt_peek_filler(*packets).size;
		packets->at += size;
		return size;
	}

	uint64_t target = hwt_pt_expand_ip(first >> 5, hwt_cursor_uint(&c, size - 1), *last_ip);
	if (c.overrun || !take_target(l, target))
		return false;
	*last_ip = target;
	packets->at = c.at;
	return true;
}

uint64_t hwt_pt_count_packets(struct hwt_pt_period *period, struct hwt_block_ref *ref,
			      struct hwt_return_stack *returns)
{
	struct hwt_walker *walker = period->walker;
	struct loop l = { &walker->counters, &walker->graph, returns, *ref, 0, 0 };
	struct hwt_cursor packets = period->reader.packets;
	uint64_t bits = NO_BITS;

	if (packets.at >= period->change.at)
		return bits;
	if (packets.end > period->change.at)
		packets.end = period->change.at;
	while (bits == NO_BITS) {
		struct hwt_cursor after = packets;
		uint8_t first = hwt_cursor_u8(&after);

		if (hwt_likely(hwt_pt_is_short_tnt(first))) {
			packets.at = after.at;
			bits = take_bits(&l, hwt_pt_align_bits(first));
		} else if (!take_other_packet(&l, &packets, &period->reader.last_ip)) {
			break;
		}
	}
	period->reader.packets.at = packets.at;
	walker->counters.thread_instructions += l.insns;
	walker->counters.thread_branches += l.branches;
	*ref = l.ref;
	return bits;
}
