#include "decoders/intel-pt/period.h"

/* False if the packet is no signal. */
static bool kind_of(enum hwt_pt_kind packet, enum hwt_signal_kind *signal)
{
	static const uint8_t kinds[HWT_PT_KINDS] = {
		[HWT_PT_PSB] = HWT_SIGNAL_PSB,	     [HWT_PT_CBR] = HWT_SIGNAL_CBR,
		[HWT_PT_MWAIT] = HWT_SIGNAL_MWAIT,   [HWT_PT_PWRE] = HWT_SIGNAL_PWRE,
		[HWT_PT_EXSTOP] = HWT_SIGNAL_EXSTOP, [HWT_PT_PWRX] = HWT_SIGNAL_PWRX,
	};

	*signal = packet == HWT_PT_PTW ? HWT_SIGNAL_PTWRITE : kinds[packet];
	return packet == HWT_PT_PTW || kinds[packet];
}

/* Keeps up with the compression of addresses. Nothing after a bad packet can be believed. */
static struct hwt_pt_packet take_packet(struct hwt_pt_signals *scan)
{
	struct hwt_pt_packet packet = hwt_pt_read_packet(&scan->packets);

	if (packet.kind == HWT_PT_BAD)
		hwt_cursor_skip(&scan->packets, hwt_cursor_left(&scan->packets));
	else if (packet.kind == HWT_PT_OVF)
		scan->last_ip = 0;
	else if (packet.ip_form != HWT_PT_IP_NONE)
		scan->last_ip = hwt_pt_expand_ip(packet.ip_form, packet.value, scan->last_ip);
	return packet;
}

static void seek(struct hwt_pt_signals *scan, unsigned wanted)
{
	while (hwt_cursor_left(&scan->packets)) {
		struct hwt_pt_signals next = *scan;
		enum hwt_signal_kind kind;

		if (kind_of(take_packet(&next).kind, &kind) && (wanted & 1u << kind))
			return;
		*scan = next;
	}
}

void hwt_pt_signals_start(struct hwt_pt_period *period, struct hwt_cursor packets)
{
	period->signals = (struct hwt_pt_signals){ .packets = packets };
	if (hwt_walker_wants(period->walker, HWT_SIGNALS_PTWRITE | HWT_SIGNALS_POWER))
		seek(&period->signals, period->walker->ops->signals);
	else
		period->signals.packets.at = packets.end;
}

/* The address in the FUP that follows, before `until`; or 0. */
static uint64_t address_ahead(struct hwt_pt_signals scan, enum hwt_pt_kind until)
{
	while (hwt_cursor_left(&scan.packets)) {
		enum hwt_pt_kind kind = take_packet(&scan).kind;

		if (kind == HWT_PT_FUP)
			return scan.last_ip;
		if (kind == until || kind == HWT_PT_OVF)
			break;
	}
	return 0;
}

static void tell_next(struct hwt_pt_period *period, uint64_t ptwrite_ip)
{
	struct hwt_pt_signals *scan = &period->signals;
	struct hwt_walker *walker = period->walker;
	const uint8_t *at = scan->packets.at;
	struct hwt_pt_packet packet = take_packet(scan);
	struct hwt_signal signal = { .value = packet.value, .trace_has_address = packet.binds_fup };

	kind_of(packet.kind, &signal.kind);
	if (packet.kind == HWT_PT_PSB) {
		signal.value =
			walker->segment->position + (uint64_t)(at - walker->segment->bytes.at);
		signal.where.address = address_ahead(*scan, HWT_PT_PSBEND);
	} else if (packet.binds_fup) {
		signal.where.address = address_ahead(*scan, HWT_PT_TIP);
	} else if (packet.kind == HWT_PT_PTW) {
		signal.where.address = ptwrite_ip;
	}
	hwt_walker_set_time(walker, hwt_pt_clock_at(&period->clock, at), at);
	if (!walker->running)
		hwt_walker_locate(walker, HWT_NONE, period->reader.mode, signal.where.address);
	hwt_walker_signal(walker, signal);
	seek(scan, walker->ops->signals);
}

void hwt_pt_signals_tell(struct hwt_pt_period *period, const uint8_t *at)
{
	while (hwt_cursor_left(&period->signals.packets) && period->signals.packets.at < at)
		tell_next(period, 0);
}

void hwt_pt_signals_ptwrite(struct hwt_pt_period *period, uint64_t ip)
{
	struct hwt_pt_signals ahead = period->signals;

	if (!hwt_walker_wants(period->walker, HWT_SIGNALS_PTWRITE))
		return;
	seek(&ahead, HWT_SIGNALS_PTWRITE);
	if (!hwt_cursor_left(&ahead.packets))
		return;
	hwt_pt_signals_tell(period, ahead.packets.at);
	tell_next(period, ip);
}
