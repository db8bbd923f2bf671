#include "decoders/cs-etm/clock.h"

void hwt_etm_clock_start(struct hwt_etm_clock *clock, const struct hwt_etm_cpu *cpu,
			 struct hwt_cursor packets)
{
	if (!hwt_etm_has_timestamps(cpu))
		hwt_cursor_skip(&packets, hwt_cursor_left(&packets));
	*clock = (struct hwt_etm_clock){ .reader = { .packets = packets, .cpu = cpu } };
}

void hwt_etm_clock_skip_to(struct hwt_etm_clock *clock, const uint8_t *at)
{
	struct hwt_cursor *packets = &clock->reader.packets;

	if (packets->at < at)
		hwt_cursor_skip(packets, (uint64_t)(at - packets->at));
}

static void read_next_timestamp(struct hwt_etm_clock *clock)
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
			return;
		}
		if (packet.kind == HWT_ETM_BAD || packet.kind == HWT_ETM_CUT_SHORT) {
			*packets = next;
			hwt_cursor_skip(packets, hwt_etm_find_sync(next));
		}
	}
}

uint64_t hwt_etm_clock_at(struct hwt_etm_clock *clock, const uint8_t *at)
{
	while (hwt_etm_clock_is_behind(clock, at) && hwt_cursor_left(&clock->reader.packets))
		read_next_timestamp(clock);
	return clock->ticks;
}
