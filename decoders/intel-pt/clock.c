#include "decoders/intel-pt/clock.h"

#define TSC_PACKET_BITS 56
#define MTC_PACKET_BITS 8
#define TMA_CRYSTAL_BITS 16

static bool is_timing(enum hwt_pt_kind kind)
{
	return kind >= HWT_PT_TSC && kind <= HWT_PT_CBR;
}

/* Steps over short TNTs and TIPs. The cursor is a copy, so that it can stay in registers. */
static const uint8_t *skip_common_packets(struct hwt_cursor packets)
{
	for (;;) {
		const uint8_t *at = packets.at;
		uint8_t first = hwt_cursor_u8(&packets);
		size_t size = hwt_pt_ip_size(first >> 5);

		if (!hwt_pt_is_short_tnt(first) && !((first & 0x1f) == HWT_PT_OP_TIP && size <= 8 &&
						     hwt_cursor_skip(&packets, size)))
			return at;
	}
}

/* Moves to the next timing packet, or to the end. */
static void seek_timing(struct hwt_cursor *packets)
{
	for (;;) {
		packets->at = skip_common_packets(*packets);

		struct hwt_cursor next = *packets;
		if (!hwt_cursor_left(&next) || is_timing(hwt_pt_read_packet(&next).kind))
			return;
		*packets = next;
	}
}

void hwt_pt_clock_start(struct hwt_pt_clock *clock, const struct hwt_pt_metadata *pt,
			uint64_t reference, struct hwt_cursor packets)
{
	*clock = (struct hwt_pt_clock){
		.pt = pt, .reference = reference, .packets = packets, .limit = UINT64_MAX
	};
}

static void take_tsc(const struct hwt_pt_clock *clock, struct hwt_pt_beat *beat, uint64_t low_bits)
{
	int64_t distance = hwt_sign_extend(low_bits - clock->reference, TSC_PACKET_BITS);
	bool wraps = distance < 0 && (uint64_t)-distance > clock->reference;

	beat->ticks = wraps ? low_bits : clock->reference + (uint64_t)distance;
	beat->phase = HWT_PT_AWAITING_TMA;
}

static void take_tma(struct hwt_pt_beat *beat, uint64_t payload)
{
	if (!beat->ticks || beat->phase != HWT_PT_AWAITING_TMA)
		return;
	beat->base_ticks = beat->ticks - hwt_field(payload, 24, 9);
	beat->base_crystal = beat->crystal = hwt_field(payload, 0, TMA_CRYSTAL_BITS);
	beat->phase = HWT_PT_AWAITING_MTC;
}

static void take_mtc(const struct hwt_pt_metadata *pt, struct hwt_pt_beat *beat, uint64_t payload)
{
	unsigned period = hwt_pt_setting(pt, HWT_PT_CONFIG_MTC_PERIOD);
	unsigned known_bits = period + MTC_PACKET_BITS;

	if (beat->phase == HWT_PT_AWAITING_TMA || !pt->tsc_denominator)
		return;
	/* At long periods an MTC has higher bits than the TMA did, so only the rest can be
	 * compared. */
	if (beat->phase == HWT_PT_AWAITING_MTC)
		known_bits = (unsigned)hwt_min(known_bits, TMA_CRYSTAL_BITS);

	uint64_t elapsed = beat->crystal - beat->base_crystal;
	elapsed += ((payload << period) - beat->crystal) & hwt_mask(known_bits);
	beat->crystal = payload << period;
	beat->base_crystal = beat->crystal - elapsed;
	beat->phase = HWT_PT_COUNTING;
	beat->ticks = hwt_max(beat->ticks,
			      beat->base_ticks + elapsed * pt->tsc_numerator / pt->tsc_denominator);
}

/* True if the packet marks a new beat. */
static bool take_beat(const struct hwt_pt_clock *clock, struct hwt_pt_beat *beat,
		      const struct hwt_pt_packet *packet)
{
	uint64_t before = beat->ticks;

	if (packet->kind == HWT_PT_TSC)
		take_tsc(clock, beat, packet->value);
	else if (packet->kind == HWT_PT_TMA)
		take_tma(beat, packet->value);
	else if (packet->kind == HWT_PT_MTC)
		take_mtc(clock->pt, beat, packet->value);
	return packet->kind == HWT_PT_TSC || beat->ticks != before;
}

static uint64_t next_beat(const struct hwt_pt_clock *clock)
{
	struct hwt_cursor ahead = clock->packets;
	struct hwt_pt_beat beat = clock->beat;

	for (; hwt_cursor_left(&ahead); seek_timing(&ahead)) {
		struct hwt_pt_packet packet = hwt_pt_read_packet(&ahead);

		if (take_beat(clock, &beat, &packet))
			return hwt_max(beat.ticks, clock->beat.ticks);
	}
	return UINT64_MAX;
}

static uint64_t estimate(struct hwt_pt_clock *clock, const uint8_t *at)
{
	for (; hwt_cursor_left(&clock->packets) && clock->packets.at <= at;
	     seek_timing(&clock->packets)) {
		struct hwt_pt_packet packet = hwt_pt_read_packet(&clock->packets);

		clock->latest_beat = hwt_max(clock->latest_beat, clock->beat.ticks);
		if (take_beat(clock, &clock->beat, &packet))
			clock->cycles = clock->ceiling = 0;
		else if (packet.kind == HWT_PT_CYC)
			clock->cycles += packet.value;
		else if (packet.kind == HWT_PT_CBR)
			clock->core_ratio = packet.value & 0xff;
	}
	if (!clock->cycles || !clock->core_ratio || !clock->beat.ticks)
		return hwt_max(clock->beat.ticks, clock->latest_beat);

	/* An estimate must not overtake the next exact time, or time would step back there. */
	if (!clock->ceiling)
		clock->ceiling = next_beat(clock);
	uint64_t elapsed = clock->cycles * clock->pt->tsc_bus_ratio / clock->core_ratio;

	return hwt_max(hwt_min(clock->beat.ticks + elapsed, clock->ceiling), clock->latest_beat);
}

uint64_t hwt_pt_clock_at(struct hwt_pt_clock *clock, const uint8_t *at)
{
	return hwt_min(estimate(clock, at), clock->limit);
}

void hwt_pt_clock_limit(struct hwt_pt_clock *clock, struct hwt_cursor packet)
{
	struct hwt_pt_packet next = hwt_pt_read_packet(&packet);
	struct hwt_pt_beat beat = { 0 };

	if (next.kind == HWT_PT_TSC)
		take_tsc(clock, &beat, next.value);
	if (beat.ticks >= clock->beat.ticks && beat.ticks)
		clock->limit = beat.ticks;
}

const uint8_t *hwt_pt_clock_find(struct hwt_pt_clock clock, uint64_t ticks, const uint8_t *end)
{
	for (const uint8_t *at; clock.limit >= ticks && (at = clock.packets.at) < end;) {
		if (hwt_pt_clock_at(&clock, at) >= ticks)
			return at;
	}
	return end;
}
