#include "decoders/intel-pt/sync.h"

static struct hwt_cursor take_period(struct hwt_cursor *bytes)
{
	struct hwt_cursor after = *bytes;

	if (!hwt_cursor_skip(&after, HWT_PT_PSB_SIZE))
		return hwt_cursor_split(bytes, hwt_cursor_left(bytes));
	return hwt_cursor_split(bytes, HWT_PT_PSB_SIZE + hwt_pt_find_psb(after));
}

/* Reads up to PSBEND. Returns the set of the kinds of packets, or 0 if one has no place there. */
static uint64_t read_status(struct hwt_pt_sync *sync)
{
	struct hwt_pt_reader *reader = &sync->reader;

	for (uint64_t kinds = 0;;) {
		const uint8_t *at = reader->packets.at;
		struct hwt_pt_packet packet = hwt_pt_take_packet(reader);

		kinds |= HWT_BIT(packet.kind);
		switch (packet.kind) {
		case HWT_PT_FUP:
			reader->tracing = packet.ip_form != HWT_PT_IP_NONE;
			sync->ip = reader->last_ip;
			break;
		case HWT_PT_TSC:
			sync->time_at = at;
			break;
		case HWT_PT_OVF: /* is read again as a step */
		case HWT_PT_PSBEND:
			sync->needed = reader->packets.at;
			sync->overflows = packet.kind == HWT_PT_OVF;
			reader->packets.at = sync->overflows ? at : sync->needed;
			return kinds;
		case HWT_PT_BAD:
		case HWT_PT_PSB:
		case HWT_PT_TNT:
		case HWT_PT_TIP:
		case HWT_PT_TIP_PGE:
		case HWT_PT_TIP_PGD:
			sync->unknown = packet.is_unknown ? at : NULL;
			return 0;
		default:
			break;
		}
	}
}

/* Erratum BDM70: a PSB+ just before TIP.PGE may hold a FUP, although tracing is still off. */
static void apply_bdm70(struct hwt_pt_sync *sync)
{
	struct hwt_pt_reader ahead = sync->reader;

	sync->reader.tracing = hwt_pt_next_step(&ahead).kind != HWT_PT_STEP_ENABLE;
	sync->needed = ahead.packets.at;
}

/*
 * A PSB+ has no PIP while the CPU runs code that is not traced, such as a guest's user space. But
 * if it has no VMCS either, then there are no guests at all.
 */
static bool leaves_vmx_open(const struct hwt_pt_sync *sync, uint64_t kinds)
{
	return !(kinds & HWT_BIT(HWT_PT_PIP)) &&
	       (sync->overflows || (!sync->reader.tracing && (kinds & HWT_BIT(HWT_PT_VMCS))));
}

struct hwt_pt_sync hwt_pt_take_sync(struct hwt_cursor *bytes, const struct hwt_metadata *metadata)
{
	struct hwt_pt_sync sync = { .psb = bytes->at, .time_at = bytes->at };

	sync.reader = (struct hwt_pt_reader){ .packets = take_period(bytes),
					      .parser.errata = metadata->pt.errata,
					      .mode = HWT_MODE_X86_64 };
	if (hwt_pt_take_packet(&sync.reader).kind != HWT_PT_PSB)
		return sync;

	uint64_t kinds = read_status(&sync);
	sync.valid = kinds;
	sync.has_mode = kinds & HWT_BIT(HWT_PT_MODE_EXEC);
	if (!sync.valid)
		return sync;
	if (!metadata->user_only && leaves_vmx_open(&sync, kinds))
		sync.reader.vmx = HWT_PT_IN_EITHER;
	if (sync.reader.tracing && (metadata->pt.errata & HWT_PT_BDM70))
		apply_bdm70(&sync);
	return sync;
}

bool hwt_pt_shows_guest(struct hwt_pt_reader reader, const struct hwt_pt_sync *next)
{
	for (struct hwt_pt_step step = { .kind = HWT_PT_STEP_TNT };;
	     step = hwt_pt_next_step(&reader)) {
		if (reader.vmx == HWT_PT_IN_GUEST || step.may_be_vm_exit)
			return true;
		if (step.kind >= HWT_PT_STEP_BAD)
			return next->valid && next->reader.vmx == HWT_PT_IN_GUEST;
	}
}
