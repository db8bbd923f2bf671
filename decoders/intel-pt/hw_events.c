#include "decoders/intel-pt/hw_events.h"

/* False if the packet is not a hardware event. */
static bool kind_of(enum hwt_pt_kind packet, enum hwt_hw_event_kind *hw_event)
{
	static const uint8_t kinds[HWT_PT_KINDS] = {
		[HWT_PT_PSB] = HWT_HW_EVENT_PSB,       [HWT_PT_CBR] = HWT_HW_EVENT_CBR,
		[HWT_PT_MWAIT] = HWT_HW_EVENT_MWAIT,   [HWT_PT_PWRE] = HWT_HW_EVENT_PWRE,
		[HWT_PT_EXSTOP] = HWT_HW_EVENT_EXSTOP, [HWT_PT_PWRX] = HWT_HW_EVENT_PWRX,
	};

	*hw_event = packet == HWT_PT_PTW ? HWT_HW_EVENT_PTWRITE : kinds[packet];
	return packet == HWT_PT_PTW || kinds[packet];
}

/* Reads a packet, and tracks the last IP. After a bad packet, skips the rest of the period. */
static struct hwt_pt_packet take_packet(struct hwt_pt_hw_events *scan)
{
	struct hwt_pt_packet packet = hwt_pt_read_packet(&scan->parser, &scan->packets);

	if (packet.kind == HWT_PT_BAD)
		hwt_cursor_skip(&scan->packets, hwt_cursor_left(&scan->packets));
	else if (packet.kind == HWT_PT_OVF)
		scan->last_ip = 0;
	else if (packet.kind == HWT_PT_PIP)
		scan->in_guest = packet.value & HWT_PT_PIP_NON_ROOT;
	else if (packet.ip_form != HWT_PT_IP_NONE)
		scan->last_ip = hwt_pt_expand_ip(packet.ip_form, packet.value, scan->last_ip);
	return packet;
}

static void seek(struct hwt_pt_hw_events *scan, unsigned wanted)
{
	while (hwt_cursor_left(&scan->packets)) {
		struct hwt_pt_hw_events next = *scan;
		enum hwt_hw_event_kind kind;

		if (kind_of(take_packet(&next).kind, &kind) && (wanted & 1u << kind))
			return;
		*scan = next;
	}
}

void hwt_pt_hw_events_start(struct hwt_pt_hw_events *scan, struct hwt_cursor packets)
{
	scan->packets = packets;
	scan->parser = (struct hwt_pt_parser){ .errata = scan->reader->parser.errata };
	scan->last_ip = 0;
	scan->in_guest = scan->reader->vmx != HWT_PT_IN_HOST;
	if (hwt_walker_wants(scan->walker, HWT_HW_EVENTS_PTWRITE | HWT_HW_EVENTS_POWER))
		seek(scan, scan->walker->sink.ops->hw_events);
	else
		scan->packets.at = packets.end;
}

/* The address in the FUP that follows, before `until`; or 0. */
static uint64_t address_ahead(struct hwt_pt_hw_events scan, enum hwt_pt_kind until)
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

static void report_next(struct hwt_pt_hw_events *scan, uint64_t ptwrite_ip)
{
	struct hwt_walker *walker = scan->walker;
	const uint8_t *at = scan->packets.at;
	struct hwt_pt_packet packet = take_packet(scan);
	struct hwt_hw_event hw_event = { .value = packet.value,
					 .trace_has_address = packet.binds_fup };

	kind_of(packet.kind, &hw_event.kind);
	if (packet.kind == HWT_PT_PSB) {
		hw_event.value =
			walker->segment->position + (uint64_t)(at - walker->segment->bytes.at);
		hw_event.where.address = address_ahead(*scan, HWT_PT_PSBEND);
	} else if (packet.binds_fup) {
		hw_event.where.address = address_ahead(*scan, HWT_PT_TIP);
	} else if (packet.kind == HWT_PT_PTW) {
		hw_event.where.address = ptwrite_ip;
	}
	hwt_walker_set_time(walker, hwt_pt_clock_at(scan->clock, at), at);
	if (!walker->running) {
		hwt_walker_set_guest(walker, scan->in_guest);
		hwt_walker_locate(walker, HWT_NONE, scan->reader->mode, hw_event.where.address);
	}
	hwt_walker_hw_event(walker, hw_event);
	seek(scan, walker->sink.ops->hw_events);
}

void hwt_pt_hw_events_report(struct hwt_pt_hw_events *scan, const uint8_t *at)
{
	while (hwt_cursor_left(&scan->packets) && scan->packets.at < at)
		report_next(scan, 0);
}

void hwt_pt_hw_events_ptwrite(struct hwt_pt_hw_events *scan, uint64_t ip)
{
	struct hwt_pt_hw_events ahead = *scan;

	if (!hwt_walker_wants(scan->walker, HWT_HW_EVENTS_PTWRITE))
		return;
	seek(&ahead, HWT_HW_EVENTS_PTWRITE);
	if (!hwt_cursor_left(&ahead.packets))
		return;
	hwt_pt_hw_events_report(scan, ahead.packets.at);
	report_next(scan, ip);
}
