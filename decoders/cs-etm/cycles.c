#include "decoders/cs-etm/cycles.h"

#include "decoders/cs-etm/skip.h"

void hwt_etm_cycles_start(struct hwt_etm_cycles *cycles, const struct hwt_etm_cpu *cpu,
			  struct hwt_cursor packets, bool starts_trace)
{
	*cycles = (struct hwt_etm_cycles){ .reader.cpu = cpu,
					   .later_periods = packets,
					   .starts_trace = starts_trace };
	cycles->reader.packets = hwt_etm_take_period(&cycles->later_periods);
	hwt_etm_cycles_next(cycles);
}

static void note_packet(struct hwt_etm_cycles *cycles, const struct hwt_etm_packet *packet)
{
	if (packet->kind >= HWT_ETM_ATOMS && packet->kind <= HWT_ETM_EXCEPTION) {
		cycles->element = packet->at;
	} else if (packet->kind >= HWT_ETM_TRACE_ON) {
		cycles->element = NULL;
		cycles->was_off |= !cycles->starts_trace || packet->kind != HWT_ETM_TRACE_ON ||
				   cycles->has_anchor;
	} else if (packet->kind == HWT_ETM_ADDRESS && !cycles->has_anchor) {
		cycles->element =
			NULL; /* what came before is another segment's, if this one is cut here */
		cycles->has_anchor = true;
	}
}

/* False if the rest of the period has none. */
static bool find_in_period(struct hwt_etm_cycles *cycles)
{
	struct hwt_cursor *packets = &cycles->reader.packets;

	while (hwt_cursor_left(packets)) {
		if (cycles->has_anchor)
			packets->at = hwt_etm_skip_to_count(*packets, &cycles->element);

		struct hwt_etm_packet packet = hwt_etm_read_packet(&cycles->reader);
		if (hwt_etm_is_error(packet.kind))
			return false;
		note_packet(cycles, &packet);
		if (packet.kind != HWT_ETM_CYCLES)
			continue;
		cycles->at = cycles->element;
		cycles->count = cycles->was_off ? HWT_ETM_UNKNOWN_CYCLES : packet.cycles;
		cycles->was_off = cycles->starts_trace = false;
		if (cycles->at)
			return true;
	}
	return false;
}

void hwt_etm_cycles_next(struct hwt_etm_cycles *cycles)
{
	while (!find_in_period(cycles)) {
		if (!hwt_cursor_left(&cycles->later_periods)) {
			cycles->at = cycles->later_periods.end;
			return;
		}
		cycles->reader.packets = hwt_etm_take_period(&cycles->later_periods);
		cycles->element = NULL;
		cycles->has_anchor = cycles->was_off = cycles->starts_trace = false;
	}
}
