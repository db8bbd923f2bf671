#include "decoders/cs-etm/strides.h"

/* It halts before an indirect branch, whose target is in the next packet or on the stack. */
static void plan_atoms(struct hwt_stride_draft *draft)
{
	struct hwt_stride *stride = &draft->stride;

	for (stride->rest = (uint32_t)stride->key.input; stride->rest > 1;) {
		enum hwt_exit exit = draft->spot.block->last.exit;
		bool taken = stride->rest & 1;

		if (exit <= taken * HWT_EXIT_CALL &&
		    hwt_stride_pass(draft, taken, exit == HWT_EXIT_CALL)) {
			stride->rest >>= 1;
		} else if (exit != HWT_EXIT_NONE || !hwt_stride_pass(draft, false, false)) {
			stride->ending = HWT_STRIDE_HALTS;
			return;
		}
	}
}

static void plan_leap(struct hwt_stride_draft *draft)
{
	enum hwt_exit exit = draft->spot.block->last.exit;

	if (!hwt_exit_is_indirect(exit) ||
	    !hwt_stride_leap(draft, draft->stride.key.input, exit == HWT_EXIT_INDIRECT_CALL))
		draft->stride.ending = HWT_STRIDE_HALTS;
}

/* Takes the indirect branch that the first of the atoms is for, if that is what it is. */
HWT_INLINE bool take_leap(struct hwt_strider *s, uint32_t atoms, struct hwt_cursor *packets,
			  uint64_t addresses[HWT_ETM_HISTORY], unsigned deepest)
{
	struct hwt_cursor next = *packets;
	uint8_t header = hwt_cursor_u8(&next);
	bool pops = deepest && (atoms > 3 || header >= HWT_ETM_OP_FIRST_ATOM);
	uint64_t target = hwt_strider_peek(s);

	if (pops ? !(atoms & 1) || !s->depth
		 : atoms != 3 || !hwt_etm_read_address(&next, header, addresses, &target) ||
			    next.overrun)
		return false;

	struct hwt_stride *leap = hwt_strider_find(s, target, HWT_STRIDE_IS_LEAP, plan_leap);
	if (hwt_unlikely(leap->ending == HWT_STRIDE_HALTS))
		return false;
	if (pops) {
		hwt_strider_pop(s, true);
	} else {
		hwt_etm_remember(addresses, target);
		packets->at = next.at;
	}
	hwt_strider_take(s, leap, deepest);
	s->ip = target;
	return true;
}

HWT_INLINE uint32_t take_packets(struct hwt_strider s, struct hwt_etm_track *track,
				 struct hwt_cursor *all, uint64_t addresses[HWT_ETM_HISTORY],
				 unsigned deepest)
{
	struct hwt_cursor packets = *all;
	uint32_t atoms = 1;

	for (;;) {
		if (!deepest || atoms == 1) {
			struct hwt_cursor next = packets;

			atoms = hwt_etm_atoms[hwt_cursor_u8(&next)];
			if (hwt_unlikely(!atoms))
				break;
			packets.at = next.at;
		}

		struct hwt_stride *stride = hwt_strider_find(&s, atoms, 0, plan_atoms);
		hwt_strider_take(&s, stride, deepest);
		atoms = stride->rest;
		if (atoms == 1)
			continue;
		if (hwt_unlikely(!take_leap(&s, atoms, &packets, addresses, deepest)))
			break;
		atoms >>= 1;
	}
	hwt_strider_stop(s);
	track->ip = s.ip;
	all->at = packets.at;
	return atoms;
}

uint32_t hwt_etm_take_strides(struct hwt_etm_track *track, struct hwt_cursor *packets,
			      uint64_t addresses[HWT_ETM_HISTORY])
{
	struct hwt_strider s;

	if (!hwt_strider_start(&s, track->walker, track->ip, &track->returns))
		return 0;
	return track->has_return_stack
		       ? take_packets(s, track, packets, addresses, HWT_ETM_RETURN_STACK_DEPTH)
		       : take_packets(s, track, packets, addresses, 0);
}
