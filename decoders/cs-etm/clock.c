#include "decoders/cs-etm/clock.h"

static void move_to(struct hwt_etm_clock *clock, const uint8_t *at)
{
	clock->reader.packets = (struct hwt_cursor){ .at = at, .end = at };
	clock->later_periods.at = at;
}

void hwt_etm_clock_start(struct hwt_etm_clock *clock, const struct hwt_etm_cpu *cpu,
			 struct hwt_cursor packets)
{
	*clock = (struct hwt_etm_clock){ .reader.cpu = cpu, .later_periods = packets };
	move_to(clock, hwt_etm_has_timestamps(cpu) ? packets.at : packets.end);
}

void hwt_etm_clock_skip_to(struct hwt_etm_clock *clock, const uint8_t *at)
{
	if (clock->reader.packets.at < at)
		move_to(clock, at);
}

/* Reads to the end of the period, or past a timestamp if that comes first. True at a timestamp. */
static bool read_timestamp(struct hwt_etm_clock *clock)
{
	struct hwt_cursor *packets = &clock->reader.packets;

	while (hwt_cursor_left(packets)) {
		struct hwt_cursor next = *packets;

		if (hwt_cursor_u8(&next) >= HWT_ETM_OP_FIRST_ATOM) {
			*packets = next;
			continue;
		}

		struct hwt_etm_packet packet = hwt_etm_read_packet(&clock->reader);
		if (packet.kind == HWT_ETM_TIMESTAMP) {
			clock->ticks = packet.value;
			return true;
		}
		if (packet.kind <= HWT_ETM_CUT_SHORT)
			hwt_cursor_skip(packets, hwt_cursor_left(packets));
	}
	return false;
}

uint64_t hwt_etm_clock_at(struct hwt_etm_clock *clock, const uint8_t *at)
{
	while (hwt_etm_clock_is_behind(clock, at)) {
		while (!read_timestamp(clock)) {
			if (!hwt_cursor_left(&clock->later_periods))
				return clock->ticks;
			clock->reader.packets = hwt_etm_take_period(&clock->later_periods);
		}
	}
	return clock->ticks;
}
