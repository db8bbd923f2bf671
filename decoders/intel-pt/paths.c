/*
 * The key of a cached path is a few short TNT or PAD packets, and the TIP after them if there is
 * one.
 */
#include "decoders/intel-pt/paths.h"

#include "decoders/path_cursor.h"

#define HAS_TARGET 1 /* a tag in the bits below the address */
#define LONGEST_INPUT (HWT_PATH_PACKETS + 9)

static bool pass_direct(struct hwt_path_builder *builder)
{
	while (hwt_pt_needs_no_packet(builder->ref.block->last.exit)) {
		const struct hwt_insn *last = &builder->ref.block->last;

		if ((hwt_pt_pushes_return(last) &&
		     !hwt_path_push(builder, hwt_block_end(builder->ref))) ||
		    !hwt_path_add_direct(builder, last->exit <= HWT_EXIT_CALL))
			return false;
	}
	return true;
}

static bool add_bit(struct hwt_path_builder *builder, bool taken)
{
	enum hwt_exit exit = builder->ref.block->last.exit;
	uint64_t target;

	if (exit == HWT_EXIT_CONDITIONAL)
		return hwt_path_add_direct(builder, taken);
	return exit == HWT_EXIT_RETURN && taken && hwt_path_pop(builder, &target) && target &&
	       hwt_path_add_indirect(builder, target);
}

static bool add_target(struct hwt_path_builder *builder, uint64_t target)
{
	enum hwt_exit exit = builder->ref.block->last.exit;
	uint64_t expected;

	if (exit == HWT_EXIT_RETURN	     ? !hwt_path_pop(builder, &expected)
	    : exit == HWT_EXIT_INDIRECT_CALL ? !hwt_path_push(builder, hwt_block_end(builder->ref))
					     : exit != HWT_EXIT_INDIRECT_JUMP)
		return false;
	return hwt_path_add_indirect(builder, target);
}

/* The position in a key's packets after some of their branches. */
struct progress {
	size_t packets; /* how many have been used, wholly or partly */
	uint32_t bits;	/* the last one's unused bits: below a marker, oldest highest */
	bool is_stuck;	/* the next byte is no TNT after all, but starts a longer packet */
};

static struct progress progress_of(uint32_t bits, unsigned done)
{
	for (size_t i = 0; i < HWT_PATH_PACKETS; i++) {
		uint32_t packet = (uint32_t)hwt_field(bits, 8 * i, 8);
		unsigned count = packet ? 30 - (unsigned)__builtin_clz(packet) : 0;

		if (packet == HWT_PT_OP_EXTENDED)
			return (struct progress){ i, 1, true };
		if (done < count)
			return (struct progress){
				i + 1,
				1u << (count - done) | (uint32_t)hwt_field(packet, 1, count - done),
				false
			};
		done -= count;
	}
	return (struct progress){ HWT_PATH_PACKETS, 1, false };
}

static bool extend(struct hwt_path_builder *builder, unsigned done, bool *is_last)
{
	struct progress next = progress_of(builder->path.bits, done);
	uint64_t target = builder->path.target;

	*is_last = next.bits == 1;
	if (next.is_stuck || (*is_last && !(target & HAS_TARGET)))
		return !next.is_stuck;
	if (!pass_direct(builder))
		return false;
	return *is_last ? add_target(builder, hwt_path_address(target))
			: add_bit(builder, next.bits >> (30 - __builtin_clz(next.bits)) & 1);
}

/* By first byte, the bits of the address that the TIP gives. */
static const uint64_t tip_masks[256] = {
	[HWT_PT_IP_LOW_16 << 5 | HWT_PT_OP_TIP] = 0xffff,
	[HWT_PT_IP_LOW_32 << 5 | HWT_PT_OP_TIP] = 0xffffffff,
	[HWT_PT_IP_SIGNED_48 << 5 | HWT_PT_OP_TIP] = UINT64_MAX,
	[HWT_PT_IP_LOW_48 << 5 | HWT_PT_OP_TIP] = 0xffffffffffff,
};

/* Where no times are needed, the commonest timing packets are simply stepped over. */
HWT_INLINE size_t timing_size(uint64_t bytes)
{
	uint8_t first = (uint8_t)bytes;

	if (first == HWT_PT_OP_MTC)
		return 2;
	if ((bytes & 0x107) == 7) /* a CYC of two bytes, unless erratum SKD007 has cut it short */
		return (uint16_t)(bytes >> 8) == HWT_PT_OVF_BYTES ? 0 : 2;
	return (first & 7) == 3;
}

/* The value of a packet that timing_size() knows, if it is a CYC. */
HWT_INLINE uint64_t cycles_in(uint64_t bytes)
{
	uint64_t high = bytes & 4 ? hwt_field(bytes, 9, 7) << 5 : 0;

	return hwt_pt_is_cyc((uint8_t)bytes) ? hwt_field(bytes, 3, 5) | high : 0;
}

/* What the loop keeps of the walker's cycles. `counted` is in the cursor's instructions. */
struct counter {
	struct hwt_pt_cycles *cycles;
	uint64_t due, counted;
};

/* Gives the cycles that are due to the packet's first branch. False if the code has no such branch.
 */
HWT_INLINE bool charge(struct counter *counter, const struct hwt_path_cursor *c, uint8_t first)
{
	struct hwt_pt_cycle_site *site =
		hwt_pt_cycles_site(counter->cycles, hwt_path_address(c->ip));
	uint64_t now = (uint32_t)c->totals + (uint64_t)site->insns;

	if (hwt_unlikely(!site->takes_packet[first & 1] || first == HWT_PT_OP_EXTENDED))
		return false;
	hwt_cycle_sum_add(&site->sum,
			  (struct hwt_cycle_sum){ 1, counter->due, now - counter->counted });
	counter->counted = now;
	counter->due = 0;
	return true;
}

/*
 * Which packet comes next is as hard to predict as the traced program, so this uses masks in place
 * of conditional branches.
 */
HWT_INLINE uint32_t take_packets(struct hwt_path_cursor *c, struct hwt_cursor *packets,
				 uint64_t *last_ip, bool timed, bool has_transfers,
				 struct counter *counter)
{
	while (hwt_cursor_left(packets) >= LONGEST_INPUT) {
		struct hwt_cursor ahead = *packets;
		uint64_t bytes = hwt_cursor_u64(&ahead);
		uint32_t ends =
			((uint32_t)bytes & 0x01010101) | 1u << 8 * HWT_PATH_PACKETS; /* odd bytes */
		unsigned width = (unsigned)__builtin_ctz(ends);
		uint8_t header = (uint8_t)(bytes >> width);
		size_t size = width / 8 + hwt_pt_tip_sizes[header];

		if (hwt_unlikely(!size)) {
			if (timed || !timing_size(bytes))
				break;
			packets->at += timing_size(bytes);
			if (counter)
				counter->due += cycles_in(bytes);
			continue;
		}
		if (counter && counter->due && hwt_unlikely(!(uint8_t)bytes)) {
			packets->at++; /* a PAD, which says nothing of the branch to come */
			continue;
		}
		if (counter && counter->due && !charge(counter, c, (uint8_t)bytes))
			break;
		ahead.at = packets->at + width / 8;
		ahead.end = ahead.at + sizeof(uint64_t);

		uint64_t given = tip_masks[header], has_target = given & HAS_TARGET;
		uint64_t target =
			(*last_ip & ~given) |
			((uint64_t)hwt_sign_extend(hwt_cursor_u64(&ahead) >> 8, 48) & given);
		struct hwt_path_input input = { hwt_path_word(target, HAS_TARGET) & -has_target,
						(uint32_t)bytes & ((1u << width) - 1) };

		if (hwt_unlikely(!hwt_path_cursor_take(c, &input, extend, true, has_transfers))) {
			struct progress next = progress_of(input.bits, hwt_path_done(input.bits));

			packets->at += hwt_min(next.packets, width / 8);
			return next.bits;
		}
		*last_ip = target;
		packets->at += size;
	}
	return 1;
}

HWT_INLINE uint32_t take_counted_packets(struct hwt_pt_period *period, struct hwt_path_cursor *c,
					 struct hwt_cursor *packets, uint64_t *last_ip)
{
	struct hwt_walker *walker = period->walker;
	uint64_t passed = hwt_walker_instructions_passed(walker);
	struct counter counter = { &period->cycles, period->cycles.held,
				   walker->counted_instructions - passed };
	uint32_t bits = take_packets(c, packets, last_ip, false, false, &counter);

	period->cycles.held = counter.due;
	walker->counted_instructions = counter.counted + passed;
	return bits;
}

/* Whether the loop is to count cycles. If it is not, and the walker is timed, it stops at a CYC. */
static bool counts_in_loop(struct hwt_pt_period *period)
{
	const struct hwt_walker *walker = period->walker;

	return walker->counts_cycles && !walker->wants_times && hwt_walker_is_counted(walker) &&
	       hwt_pt_cycles_prepare_sites(&period->cycles);
}

uint32_t hwt_pt_take_paths(struct hwt_pt_period *period, uint64_t *ip,
			   struct hwt_return_stack *returns)
{
	struct hwt_cursor packets = period->reader.packets;
	uint64_t last_ip = period->reader.last_ip;
	struct hwt_path_cursor start;

	if (period->walker->counts_cycles)
		hwt_pt_cycles_read(&period->cycles, packets.at);

	bool counts = counts_in_loop(period);
	if (period->walker->due_cycles || (period->cycles.held && !counts) ||
	    packets.at >= period->change.at || !hwt_path_fits(last_ip) ||
	    !hwt_path_cursor_start(&start, &period->walker->paths, *ip, returns,
				   HWT_RETURN_STACK_DEPTH))
		return 1;
	packets = hwt_cursor_split(&packets,
				   hwt_min(hwt_min(hwt_cursor_left(&packets),
						   (size_t)(period->change.at - packets.at)),
					   HWT_PATH_MOST_BYTES));

	/* A copy that does not escape, so it stays in registers. */
	struct hwt_path_cursor c = start;
	uint32_t bits;

	if (counts)
		bits = take_counted_packets(period, &c, &packets, &last_ip);
	else if (c.cache->has_transfers)
		bits = take_packets(&c, &packets, &last_ip, true, true, NULL);
	else
		bits = take_packets(&c, &packets, &last_ip, period->walker->timed, false, NULL);
	*ip = hwt_path_cursor_stop(c, returns, (size_t)(packets.at - period->reader.packets.at));
	period->cycles.packets.at = packets.at;
	period->reader.packets.at = packets.at;
	period->reader.last_ip = last_ip;
	return bits;
}
