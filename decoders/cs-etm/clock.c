#include "decoders/cs-etm/clock.h"

#include "decoders/cs-etm/skip.h"

static void move_to(struct hwt_etm_clock *clock, const uint8_t *at)
{
	clock->reader.packets = (struct hwt_cursor){ .at = at, .end = at };
	clock->later_periods.at = clock->valid_until = at;
	clock->ticks_cycles = HWT_ETM_UNKNOWN_CYCLES;
	clock->interval.last = 0;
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

static uint64_t add_cycles(uint64_t a, uint64_t b)
{
	return a == HWT_ETM_UNKNOWN_CYCLES || b == HWT_ETM_UNKNOWN_CYCLES ? HWT_ETM_UNKNOWN_CYCLES
									  : a + b;
}

/* Reads to the end of the period, or past a timestamp if that comes first. True at a timestamp. */
static bool read_timestamp(struct hwt_etm_clock *clock)
{
	uint64_t cycles =
		clock->ticks_cycles == HWT_ETM_UNKNOWN_CYCLES ? HWT_ETM_UNKNOWN_CYCLES : 0;

	clock->interval.reader = clock->reader;
	clock->interval.first_ticks = clock->ticks;
	clock->interval.first = clock->ticks_cycles;
	clock->interval.now = clock->interval.last = 0;
	clock->ticks_cycles = HWT_ETM_UNKNOWN_CYCLES;

	while (hwt_cursor_left(&clock->reader.packets)) {
		struct hwt_etm_packet packet = hwt_etm_read_rare_packet(&clock->reader);

		if (packet.kind >= HWT_ETM_TRACE_ON)
			cycles = HWT_ETM_UNKNOWN_CYCLES;
		if (packet.kind == HWT_ETM_CYCLES || packet.kind == HWT_ETM_TIMESTAMP)
			cycles = add_cycles(cycles, packet.cycles);
		if (packet.kind != HWT_ETM_TIMESTAMP)
			continue;
		clock->ticks = packet.value;
		clock->ticks_cycles = packet.cycles;
		if (cycles != HWT_ETM_UNKNOWN_CYCLES && cycles > clock->interval.first &&
		    clock->ticks > clock->interval.first_ticks)
			clock->interval.last = cycles;
		return true;
	}
	return false;
}

/* The time of the first cycle count after `at`, which is before the timestamp. */
static uint64_t interpolate(struct hwt_etm_clock *clock, const uint8_t *at)
{
	typeof(clock->interval) *interval = &clock->interval;

	for (bool is_count = true; interval->reader.packets.at <= at || !is_count;) {
		struct hwt_etm_packet packet = hwt_etm_read_rare_packet(&interval->reader);

		is_count = packet.kind == HWT_ETM_CYCLES || packet.kind == HWT_ETM_TIMESTAMP;
		interval->now += is_count ? packet.cycles : 0;
	}
	clock->valid_until = interval->reader.packets.at;

	unsigned __int128 part =
		(unsigned __int128)(hwt_max(interval->now, interval->first) - interval->first) *
		(clock->ticks - interval->first_ticks);
	return interval->first_ticks + (uint64_t)(part / (interval->last - interval->first));
}

uint64_t hwt_etm_clock_at(struct hwt_etm_clock *clock, const uint8_t *at)
{
	while (clock->reader.packets.at <= at) {
		while (!read_timestamp(clock)) {
			clock->valid_until = clock->later_periods.end;
			if (!hwt_cursor_left(&clock->later_periods))
				return clock->ticks;
			clock->reader.packets = hwt_etm_take_period(&clock->later_periods);
		}
	}
	clock->valid_until = clock->reader.packets.at;
	return clock->interval.last ? interpolate(clock, at) : clock->ticks;
}
