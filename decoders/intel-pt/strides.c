#include "decoders/intel-pt/strides.h"

/* Passes all or none, so that an endless loop is given up at the same place as without strides. */
static bool pass_direct(struct hwt_stride_draft *draft)
{
	struct hwt_stride_draft before = *draft;

	while (hwt_pt_needs_no_packet(draft->spot.block->last.exit)) {
		const struct hwt_insn *last = &draft->spot.block->last;

		if (!hwt_stride_pass(draft, last->exit <= HWT_EXIT_CALL,
				     hwt_pt_pushes_return(last))) {
			*draft = before;
			return false;
		}
	}
	return true;
}

static bool oldest_is_taken(uint32_t bits)
{
	return bits >> (30 - __builtin_clz(bits)) & 1;
}

static uint32_t without_oldest(uint32_t bits)
{
	uint32_t marker = 1u << (30 - __builtin_clz(bits));

	return marker | (bits & (marker - 1));
}

/* A return whose call is in the same stride needs no stack. */
static bool pass_return(struct hwt_stride_draft *draft)
{
	struct hwt_stride *stride = &draft->stride;

	if (stride->push_count) {
		if (!hwt_stride_leap(draft,
				     stride->key.from +
					     (uint64_t)stride->pushes[stride->push_count - 1],
				     false))
			return false;
		stride->push_count--;
		return true;
	}
	/* Ranges go with every edge, so there the return is a leap of its own. */
	if (draft->walker->counts_ranges || !hwt_stride_leap(draft, stride->key.from, false))
		return false;
	stride->ending = HWT_STRIDE_RETURNS;
	return true;
}

static void plan_bits(struct hwt_stride_draft *draft)
{
	struct hwt_stride *stride = &draft->stride;

	for (stride->rest = (uint32_t)stride->key.input; stride->rest > 1 && !stride->ending;) {
		bool taken = oldest_is_taken(stride->rest), has_room = pass_direct(draft);
		enum hwt_exit exit = draft->spot.block->last.exit;

		if (has_room && (exit == HWT_EXIT_CONDITIONAL
					 ? hwt_stride_pass(draft, taken, false)
					 : exit == HWT_EXIT_RETURN && taken && pass_return(draft)))
			stride->rest = without_oldest(stride->rest);
		else
			stride->ending = HWT_STRIDE_HALTS;
	}
}

static void plan_leap(struct hwt_stride_draft *draft)
{
	struct hwt_stride *stride = &draft->stride;
	bool has_room = pass_direct(draft);
	enum hwt_exit exit = draft->spot.block->last.exit;

	if (has_room && hwt_exit_is_indirect(exit) && exit != HWT_EXIT_FAR &&
	    hwt_stride_leap(draft, stride->key.input, exit == HWT_EXIT_INDIRECT_CALL))
		stride->ending = exit == HWT_EXIT_RETURN ? HWT_STRIDE_RETURNS : HWT_STRIDE_GOES_ON;
	else
		stride->ending = HWT_STRIDE_HALTS;
}

/* Takes the return that a stride halted at, if that is what it was. */
HWT_INLINE bool take_halted_return(struct hwt_strider *s, uint32_t bits)
{
	if (!s->depth || !oldest_is_taken(bits))
		return false;

	struct hwt_stride *leap =
		hwt_strider_find(s, hwt_strider_peek(s), HWT_STRIDE_IS_LEAP, plan_leap);
	if (leap->ending != HWT_STRIDE_RETURNS || leap->length != 1)
		return false;
	hwt_strider_take(s, leap, 0);
	hwt_strider_pop(s, true);
	return true;
}

/* Returns the bits that are left, which are none unless something is odd. */
HWT_INLINE uint32_t take_bits(struct hwt_strider *s, uint32_t bits)
{
	do {
		struct hwt_stride *stride = hwt_strider_find(s, bits, 0, plan_bits);

		if (hwt_unlikely(stride->ending == HWT_STRIDE_RETURNS && !s->depth))
			break;
		hwt_strider_take(s, stride, HWT_RETURN_STACK_DEPTH);
		bits = stride->rest;
		if (stride->ending == HWT_STRIDE_GOES_ON)
			return 1;
		if (stride->ending == HWT_STRIDE_RETURNS) {
			s->ip = hwt_strider_peek(s);
			hwt_strider_pop(s, true);
		} else if (take_halted_return(s, bits)) {
			bits = without_oldest(bits);
		} else {
			break;
		}
	} while (bits > 1);
	return bits;
}

HWT_INLINE bool take_tip(struct hwt_strider *s, uint8_t first, struct hwt_cursor *c,
			 uint64_t *last_ip)
{
	enum hwt_pt_ip_form form = first >> 5;
	size_t size = hwt_pt_ip_size(form);

	if (size - 1 >= 8 || size > hwt_cursor_left(c))
		return false;

	uint64_t target = hwt_pt_expand_ip(form, hwt_cursor_uint(c, size), *last_ip);
	struct hwt_stride *leap = hwt_strider_find(s, target, HWT_STRIDE_IS_LEAP, plan_leap);
	if (hwt_unlikely(leap->ending == HWT_STRIDE_HALTS))
		return false;
	hwt_strider_take(s, leap, HWT_RETURN_STACK_DEPTH);
	hwt_strider_pop(s, leap->ending == HWT_STRIDE_RETURNS);
	s->ip = *last_ip = target;
	return true;
}

/* Counts need no times, so the commonest timing packets are simply stepped over. */
HWT_INLINE bool skip_timing(uint8_t first, struct hwt_cursor *c)
{
	bool is_short_cyc = (first & 7) == 3;

	return is_short_cyc || first == HWT_PT_OP_PAD ||
	       (first == HWT_PT_OP_MTC && hwt_cursor_skip(c, 1));
}

uint32_t hwt_pt_take_strides(struct hwt_pt_period *period, uint64_t *ip,
			     struct hwt_return_stack *returns)
{
	struct hwt_strider start;
	struct hwt_cursor packets = period->reader.packets;
	uint64_t last_ip = period->reader.last_ip;
	uint32_t bits = 1;

	if (packets.at >= period->change.at ||
	    !hwt_strider_start(&start, period->walker, *ip, returns))
		return bits;
	if (period->change.at < packets.end)
		packets.end = period->change.at;

	struct hwt_strider s = start; /* a copy whose address stays here, and so in registers */
	while (bits == 1 && hwt_cursor_left(&packets)) {
		struct hwt_cursor next = packets;
		uint8_t first = hwt_cursor_u8(&next);

		if (hwt_likely(hwt_pt_is_short_tnt(first)))
			bits = take_bits(&s, first >> 1);
		else if (!((first & 0x1f) == HWT_PT_OP_TIP ? take_tip(&s, first, &next, &last_ip)
							   : skip_timing(first, &next)))
			break;
		packets.at = next.at;
	}
	hwt_strider_stop(s);
	period->reader.packets.at = packets.at;
	period->reader.last_ip = last_ip;
	*ip = s.ip;
	return bits;
}
