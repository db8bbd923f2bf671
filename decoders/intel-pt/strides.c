/* A stride's input is a short TNT, a TIP, or one of each. Its byte is the TNT, or else 2. */
#include "decoders/intel-pt/strides.h"

#define NO_BITS 2    /* a TNT with only its marker */
#define HAS_TARGET 1 /* in the byte */

#define LONGEST_INPUT 8

static bool pass_direct(struct hwt_stride_draft *draft)
{
	while (hwt_pt_needs_no_packet(draft->spot.block->last.exit)) {
		const struct hwt_insn *last = &draft->spot.block->last;

		if ((hwt_pt_pushes_return(last) &&
		     !hwt_stride_push(draft, hwt_spot_end(draft->spot))) ||
		    !hwt_stride_pass(draft, last->exit <= HWT_EXIT_CALL))
			return false;
	}
	return true;
}

static bool plan_bit(struct hwt_stride_draft *draft, bool taken)
{
	enum hwt_exit exit = draft->spot.block->last.exit;
	uint64_t target;

	if (exit == HWT_EXIT_CONDITIONAL)
		return hwt_stride_pass(draft, taken);
	return exit == HWT_EXIT_RETURN && taken && hwt_stride_pop(draft, &target) && target &&
	       hwt_stride_leap(draft, target);
}

static bool plan_target(struct hwt_stride_draft *draft, uint64_t target)
{
	enum hwt_exit exit = draft->spot.block->last.exit;
	uint64_t expected;

	if (exit == HWT_EXIT_RETURN	     ? !hwt_stride_pop(draft, &expected)
	    : exit == HWT_EXIT_INDIRECT_CALL ? !hwt_stride_push(draft, hwt_spot_end(draft->spot))
					     : exit != HWT_EXIT_INDIRECT_JUMP)
		return false;
	return hwt_stride_leap(draft, target);
}

/* Below a marker bit, and with the oldest highest. */
static uint32_t bits_left(uint64_t input, unsigned done)
{
	uint32_t bits = (uint8_t)input >> 1, count = 31 - (unsigned)__builtin_clz(bits) - done;

	return 1u << count | (bits & (uint32_t)hwt_mask(count));
}

static bool plan(struct hwt_stride_draft *draft, unsigned done, bool *is_last)
{
	uint64_t input = draft->stride.input;
	uint32_t bits = bits_left(input, done);

	*is_last = bits < (input & HAS_TARGET ? 2 : 4);
	if (!pass_direct(draft))
		return false;
	return bits == 1 ? plan_target(draft, hwt_stride_address(input))
			 : plan_bit(draft, bits >> (30 - __builtin_clz(bits)) & 1);
}

/* By first byte, the sizes of the TIPs that strides take: all that leave an address of 49 bits. */
static const uint8_t tip_sizes[256] = {
	[HWT_PT_IP_LOW_16 << 5 | HWT_PT_OP_TIP] = 3,
	[HWT_PT_IP_LOW_32 << 5 | HWT_PT_OP_TIP] = 5,
	[HWT_PT_IP_SIGNED_48 << 5 | HWT_PT_OP_TIP] = 7,
	[HWT_PT_IP_LOW_48 << 5 | HWT_PT_OP_TIP] = 7,
};

/* By the same: the bits of the address that the packet gives. */
static const uint64_t tip_masks[256] = {
	[HWT_PT_IP_LOW_16 << 5 | HWT_PT_OP_TIP] = 0xffff,
	[HWT_PT_IP_LOW_32 << 5 | HWT_PT_OP_TIP] = 0xffffffff,
	[HWT_PT_IP_SIGNED_48 << 5 | HWT_PT_OP_TIP] = UINT64_MAX,
	[HWT_PT_IP_LOW_48 << 5 | HWT_PT_OP_TIP] = 0xffffffffffff,
};

/* Counts need no times, so the commonest timing packets are simply stepped over. */
HWT_INLINE size_t timing_size(uint64_t bytes)
{
	uint8_t first = (uint8_t)bytes;

	if (first == HWT_PT_OP_MTC || (bytes & 0x107) == 7) /* or a CYC of two bytes */
		return 2;
	return (first & 7) == 3 || first == HWT_PT_OP_PAD;
}

HWT_INLINE uint32_t take_packets(struct hwt_strider *s, struct hwt_cursor *packets,
				 uint64_t *last_ip)
{
	while (hwt_cursor_left(packets) >= LONGEST_INPUT) {
		struct hwt_cursor ahead = *packets;
		uint64_t bytes = hwt_cursor_u64(&ahead);
		uint8_t first = (uint8_t)bytes;

		/* Which packets come is as hard to predict as the program, so masks take the place
		 * of jumps. */
		uint64_t has_bits = !(first & 1), tip = bytes >> 8 * has_bits;
		size_t tip_size = tip_sizes[(uint8_t)tip];
		uint64_t given = tip_masks[(uint8_t)tip], has_target = given & 1;

		if (hwt_unlikely((first <= HWT_PT_OP_EXTENDED) | !(has_bits | has_target))) {
			if (!timing_size(bytes))
				break;
			packets->at += timing_size(bytes);
			continue;
		}

		uint64_t target =
			(*last_ip & ~given) | ((uint64_t)hwt_sign_extend(tip >> 8, 48) & given);
		uint64_t input =
			hwt_stride_word(target & -has_target,
					(((first ^ NO_BITS) & -has_bits) ^ NO_BITS) | has_target);

		if (hwt_unlikely(!hwt_strider_take(s, &input, plan, true))) {
			packets->at += has_bits;
			return bits_left(input, hwt_stride_bits_done(input));
		}
		*last_ip = target;
		packets->at += has_bits + tip_size;
	}
	return 1;
}

uint32_t hwt_pt_take_strides(struct hwt_pt_period *period, uint64_t *ip,
			     struct hwt_return_stack *returns)
{
	struct hwt_cursor packets = period->reader.packets;
	uint64_t last_ip = period->reader.last_ip;
	struct hwt_strider start;

	if (packets.at >= period->change.at || !hwt_stride_fits(last_ip) ||
	    !hwt_strider_start(&start, period->walker, *ip, returns, HWT_RETURN_STACK_DEPTH))
		return 1;
	packets = hwt_cursor_split(&packets,
				   hwt_min(hwt_min(hwt_cursor_left(&packets),
						   (size_t)(period->change.at - packets.at)),
					   HWT_STRIDE_MOST_BYTES));

	struct hwt_strider s = start; /* a copy whose address stays here, and so in registers */
	uint32_t bits = take_packets(&s, &packets, &last_ip);

	*ip = hwt_strider_stop(s, returns, (size_t)(packets.at - period->reader.packets.at));
	period->reader.packets.at = packets.at;
	period->reader.last_ip = last_ip;
	return bits;
}
