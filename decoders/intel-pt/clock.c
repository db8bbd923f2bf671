#include "decoders/intel-pt/clock.h"

#define TSC_PACKET_BITS 56
#define MTC_PACKET_BITS 8
#define TMA_CRYSTAL_BITS 16

/*
 * The size of the short TNTs and PADs that `bytes` start with, and of the TIP after them. Those are
 * nearly all of a trace. Which of them comes next cannot be predicted, so this does not branch.
 */
HWT_INLINE size_t common_size(uint64_t bytes, unsigned most_bytes)
{
	const uint64_t ones = UINT64_C(0x01010101010101), limit = HWT_BIT(8 * most_bytes);

	/* Every even byte is a packet by itself, but for the one that starts longer ones. */
	uint64_t others = bytes ^ ones * HWT_PT_OP_EXTENDED;
	uint64_t extended = ((others - ones) & ~others) >> 7;
	unsigned even = (unsigned)__builtin_ctzll(((bytes | extended) & ones) | limit) / 8;

	return even + hwt_pt_tip_sizes[(uint8_t)(bytes >> 8 * even)];
}

static const uint8_t *skip_common_packets(struct hwt_cursor packets, const uint8_t *until)
{
	for (size_t size = 1;
	     size && packets.at <= until && hwt_cursor_left(&packets) >= 2 * sizeof(uint64_t);) {
		struct hwt_cursor ahead = packets;

		size = common_size(hwt_cursor_u64(&ahead), 7);
		packets.at += size;
	}
	return packets.at;
}

/* Most timing packets show in their opcode, which saves parsing them twice. */
static bool starts_timing(uint16_t opcode)
{
	uint8_t first = (uint8_t)opcode;

	return first == HWT_PT_OP_TSC || first == HWT_PT_OP_MTC || hwt_pt_is_cyc(first) ||
	       opcode == (HWT_PT_EXT_TMA << 8 | HWT_PT_OP_EXTENDED);
}

/* Steps over a TIP.PGD or TIP.PGE, of which each system call has a pair. */
static bool skip_toggle(uint8_t first, struct hwt_cursor *packets)
{
	size_t size = 1 + hwt_pt_ip_size(first >> 5);

	return ((first & 0x1f) == HWT_PT_OP_TIP_PGD || (first & 0x1f) == HWT_PT_OP_TIP_PGE) &&
	       size <= hwt_min(hwt_cursor_left(packets), 9) && hwt_cursor_skip(packets, size);
}

/* Moves to the next timing packet or PIP, or to the end, or to some packet after `until`. */
static void seek_timing(struct hwt_pt_parser *parser, struct hwt_cursor *packets,
			const uint8_t *until)
{
	while (packets->at <= until) {
		if (!parser->item_size)
			packets->at = skip_common_packets(*packets, until);

		struct hwt_cursor next = *packets, ahead = next;
		uint16_t opcode = hwt_cursor_u16(&ahead);
		if (!hwt_cursor_left(&next) || starts_timing(opcode))
			return;
		if (!parser->item_size && skip_toggle((uint8_t)opcode, packets))
			continue;

		enum hwt_pt_kind kind = hwt_pt_read_packet(parser, &next).kind;
		if (hwt_pt_is_timing(kind) || kind == HWT_PT_PIP)
			return;
		*packets = next;
	}
}

void hwt_pt_clock_start(struct hwt_pt_clock *clock, const struct hwt_pt_metadata *pt,
			uint64_t reference, struct hwt_cursor packets)
{
	*clock = (struct hwt_pt_clock){ .pt = pt,
					.reference = reference,
					.packets = packets,
					.parser.errata = pt->errata,
					.limit = UINT64_MAX };
}

static void take_tsc(const struct hwt_pt_clock *clock, struct hwt_pt_exact_time *exact,
		     uint64_t low_bits)
{
	int64_t distance = hwt_sign_extend(low_bits - clock->reference, TSC_PACKET_BITS);
	bool wraps = distance < 0 && (uint64_t)-distance > clock->reference;

	exact->ticks = wraps ? low_bits : clock->reference + (uint64_t)distance;
	exact->phase = HWT_PT_AWAITING_TMA;
}

static void take_tma(struct hwt_pt_exact_time *exact, uint64_t payload)
{
	if (!exact->ticks || exact->phase != HWT_PT_AWAITING_TMA)
		return;
	exact->base_ticks = exact->ticks - hwt_field(payload, 24, 9);
	exact->base_crystal = exact->crystal = hwt_field(payload, 0, TMA_CRYSTAL_BITS);
	exact->phase = HWT_PT_AWAITING_MTC;
}

static void take_mtc(const struct hwt_pt_metadata *pt, struct hwt_pt_exact_time *exact,
		     uint64_t payload)
{
	unsigned period = hwt_pt_setting(pt, HWT_PT_CONFIG_MTC_PERIOD);
	unsigned known_bits = period + MTC_PACKET_BITS;

	if (exact->phase == HWT_PT_AWAITING_TMA || !pt->tsc_denominator)
		return;
	/*
	 * At long periods an MTC has higher bits than the TMA did, so only the rest can be
	 * compared.
	 */
	if (exact->phase == HWT_PT_AWAITING_MTC)
		known_bits = (unsigned)hwt_min(known_bits, TMA_CRYSTAL_BITS);

	uint64_t elapsed = exact->crystal - exact->base_crystal;
	elapsed += ((payload << period) - exact->crystal) & hwt_mask(known_bits);
	exact->crystal = payload << period;
	exact->base_crystal = exact->crystal - elapsed;
	exact->phase = HWT_PT_COUNTING;
	exact->ticks = hwt_max(exact->ticks, exact->base_ticks + elapsed * pt->tsc_numerator /
									 pt->tsc_denominator);
}

/* True if the packet gives a new exact time. */
static bool take_exact_time(const struct hwt_pt_clock *clock, struct hwt_pt_exact_time *exact,
			    const struct hwt_pt_packet *packet)
{
	uint64_t before = exact->ticks;
	bool is_host_tsc = packet->kind == HWT_PT_TSC && !exact->in_guest;

	if (packet->kind == HWT_PT_MTC)
		take_mtc(clock->pt, exact, packet->value);
	else if (is_host_tsc)
		take_tsc(clock, exact, packet->value);
	else if (packet->kind == HWT_PT_TMA && !exact->in_guest && !packet->is_corrupt)
		take_tma(exact, packet->value);
	else if (packet->kind == HWT_PT_PIP)
		exact->in_guest = packet->value & HWT_PT_PIP_NON_ROOT;
	return is_host_tsc || exact->ticks != before;
}

static uint64_t next_exact_ticks(const struct hwt_pt_clock *clock)
{
	struct hwt_cursor ahead = clock->packets;
	struct hwt_pt_parser parser = clock->parser;
	struct hwt_pt_exact_time exact = clock->exact;

	for (; hwt_cursor_left(&ahead); seek_timing(&parser, &ahead, ahead.end)) {
		struct hwt_pt_packet packet = hwt_pt_read_packet(&parser, &ahead);

		if (take_exact_time(clock, &exact, &packet))
			return hwt_max(exact.ticks, clock->exact.ticks);
	}
	return UINT64_MAX;
}

static uint64_t ticks_since_exact(const struct hwt_pt_clock *clock)
{
	if (!clock->cycles || !clock->core_ratio)
		return clock->earlier_ticks;
	return clock->earlier_ticks + clock->cycles * clock->pt->tsc_bus_ratio / clock->core_ratio;
}

/* Cycles count at the frequency that the core had when they passed. */
static void take_cbr(struct hwt_pt_clock *clock, unsigned core_ratio)
{
	if (clock->core_ratio && clock->core_ratio != core_ratio) {
		clock->earlier_ticks = ticks_since_exact(clock);
		clock->cycles = 0;
	}
	clock->core_ratio = core_ratio;
}

/* Sums up the CYCs among common packets, as far as it can before `end`. */
static void take_cycs(struct hwt_pt_clock *clock, const uint8_t *end)
{
	struct hwt_cursor packets = { .at = clock->packets.at, .end = end };
	uint64_t cycles = 0;

	for (size_t size = 1; size && hwt_cursor_left(&packets) >= 2 * sizeof(uint64_t);) {
		struct hwt_cursor ahead = packets;
		uint64_t bytes = hwt_cursor_u64(&ahead);
		struct hwt_pt_filler cyc = hwt_pt_short_cyc(bytes);

		cycles += cyc.cycles;
		size = cyc.size + common_size(bytes >> 8 * cyc.size, 5);
		packets.at += size;
	}
	clock->cycles += cycles;
	clock->packets.at = packets.at;
}

static uint64_t estimate(struct hwt_pt_clock *clock, const uint8_t *at)
{
	const uint8_t *until = clock->looks_ahead ? clock->packets.end : at;

	for (; hwt_cursor_left(&clock->packets) && clock->packets.at <= at;
	     seek_timing(&clock->parser, &clock->packets, until)) {
		if (!clock->parser.item_size && hwt_pt_is_cyc(*clock->packets.at))
			take_cycs(clock, at);

		struct hwt_pt_packet packet = hwt_pt_read_packet(&clock->parser, &clock->packets);

		clock->latest_exact = hwt_max(clock->latest_exact, clock->exact.ticks);
		if (packet.kind == HWT_PT_CYC)
			clock->cycles += packet.value;
		else if (packet.kind == HWT_PT_CBR)
			take_cbr(clock, packet.value & 0xff);
		else if (take_exact_time(clock, &clock->exact, &packet))
			clock->cycles = clock->earlier_ticks = clock->ceiling = 0;
	}

	uint64_t elapsed = ticks_since_exact(clock);
	if (!elapsed || !clock->exact.ticks)
		return hwt_max(clock->exact.ticks, clock->latest_exact);

	/* An estimate must not overtake the next exact time, or time would step back there. */
	if (!clock->ceiling)
		clock->ceiling = next_exact_ticks(clock);
	return hwt_max(hwt_min(clock->exact.ticks + elapsed, clock->ceiling), clock->latest_exact);
}

uint64_t hwt_pt_clock_at(struct hwt_pt_clock *clock, const uint8_t *at)
{
	return hwt_min(estimate(clock, at), clock->limit);
}

/* 0 if the packet is no TSC. */
static uint64_t ticks_of(const struct hwt_pt_clock *clock, struct hwt_cursor packet)
{
	struct hwt_pt_packet tsc = hwt_pt_read_packet(&(struct hwt_pt_parser){ 0 }, &packet);
	struct hwt_pt_exact_time exact = { 0 };

	if (tsc.kind == HWT_PT_TSC)
		take_tsc(clock, &exact, tsc.value);
	return exact.ticks;
}

void hwt_pt_clock_limit(struct hwt_pt_clock *clock, struct hwt_cursor packet)
{
	uint64_t ticks = ticks_of(clock, packet);

	if (ticks >= clock->exact.ticks && ticks)
		clock->limit = ticks;
}

void hwt_pt_clock_continue_in_guest(struct hwt_pt_clock *clock, const uint8_t *psb)
{
	estimate(clock, psb - 1);
	clock->packets.at = psb;
	clock->parser.item_size = 0;
	clock->exact.in_guest = true;
}

void hwt_pt_clock_start_in_guest(struct hwt_pt_clock *clock, struct hwt_cursor packet)
{
	clock->exact.ticks = ticks_of(clock, packet);
	clock->exact.in_guest = true;
}

const uint8_t *hwt_pt_clock_find(struct hwt_pt_clock clock, uint64_t ticks, const uint8_t *end)
{
	clock.looks_ahead = true;
	for (const uint8_t *at; clock.limit >= ticks && (at = clock.packets.at) < end;) {
		if (hwt_pt_clock_at(&clock, at) >= ticks)
			return at;
	}
	return end;
}
