#include "decoders/cs-etm/resolver.h"

/* Far more packets than can be open at once: no unit speculates more than a few hundred deep. */
#define QUEUE_SIZE 4096

/* How many packets are queued at a time. Few enough to stay in the CPU's first cache. */
#define BATCH 256

/* One packet adds at most so many to the queue. */
#define MOST_ADDED 2

bool hwt_etm_resolver_init(struct hwt_etm_resolver *r, const struct hwt_etm_cpu *cpu,
			   struct hwt_cursor bytes)
{
	*r = (struct hwt_etm_resolver){
		.reader = { .packets = hwt_cursor_over(bytes.at, 0), .cpu = cpu },
		.later_periods = bytes,
	};
	if (!hwt_etm_speculates(cpu))
		return true;
	r->queue = r->next = r->resolved = r->end = malloc(QUEUE_SIZE * sizeof(*r->queue));
	return r->queue;
}

void hwt_etm_resolver_fini(struct hwt_etm_resolver *r)
{
	free(r->queue);
}

static void give_up_period(struct hwt_etm_resolver *r, struct hwt_etm_packet *packet,
			   enum hwt_etm_packet_kind kind)
{
	const uint8_t *end = r->reader.packets.end;

	*packet =
		(struct hwt_etm_packet){ packet->at, kind, .value = (uint64_t)(end - packet->at) };
	r->reader.packets = hwt_cursor_over(end, 0);
}

/* False at the end, where a buffer may well stop in mid-packet. */
static bool read_packet(struct hwt_etm_resolver *r, struct hwt_etm_packet *packet)
{
	if (!hwt_cursor_left(&r->reader.packets) && hwt_cursor_left(&r->later_periods))
		r->reader.packets = hwt_etm_take_period(&r->later_periods);
	*packet = hwt_etm_read_packet(&r->reader);
	if (hwt_etm_is_error(packet->kind))
		give_up_period(r, packet, packet->kind);
	return packet->kind != HWT_ETM_CUT_SHORT || hwt_cursor_left(&r->later_periods);
}

static bool bears_on_flow(const struct hwt_etm_packet *packet)
{
	return hwt_etm_is_error(packet->kind) || packet->kind >= HWT_ETM_TRACE_INFO;
}

/*
 * ---- The queue. Only `depth` says what is committed, so that a commit costs a subtraction. ----
 */

static unsigned p0_elements_in(const struct hwt_etm_resolver *r,
			       const struct hwt_etm_packet *packet)
{
	switch (packet->kind) {
	case HWT_ETM_ATOMS:
		return hwt_etm_atom_count(packet->atoms);
	case HWT_ETM_SOURCE_ADDRESS ... HWT_ETM_FUNCTION_RETURN:
		return 1;
	case HWT_ETM_TRANSACTION_START:
		return !hwt_field(r->reader.cpu->idr0, 30, 1); /* COMMTRANS */
	default:
		return 0;
	}
}

/* Beyond the unit's greatest depth, each new element commits the oldest. */
static void deepen(struct hwt_etm_resolver *r, unsigned elements)
{
	r->depth = hwt_min(r->depth + elements, r->reader.cpu->idr8);
}

static void add(struct hwt_etm_resolver *r, const struct hwt_etm_packet *packet)
{
	*r->end++ = *packet;
	deepen(r, p0_elements_in(r, packet));
}

/*
 * Removes the newest P0 elements, and the addresses and contexts that came of them. If the queue
 * runs out, the rest were sent before the Trace Info at which decoding began.
 */
static void cancel(struct hwt_etm_resolver *r, uint64_t count)
{
	r->depth -= count;
	for (struct hwt_etm_packet *packet = r->end; count && packet > r->resolved;) {
		unsigned elements = p0_elements_in(r, --packet);

		if (elements > count) {
			uint64_t marker = HWT_BIT(elements - count);

			packet->atoms = (uint32_t)(marker | (packet->atoms & (marker - 1)));
			break;
		}
		count -= elements;
		if (packet->kind != HWT_ETM_TRACE_INFO && packet->kind != HWT_ETM_INSTRUMENTATION)
			packet->kind = HWT_ETM_IRRELEVANT;
	}
	while (r->end > r->resolved && r->end[-1].kind == HWT_ETM_IRRELEVANT)
		r->end--;
}

/* Reverses the newest atom, and drops the target that was given for it. False if there is none. */
static bool mispredict(struct hwt_etm_resolver *r)
{
	uint64_t open = r->depth;
	bool may_precede_sync = false;

	for (struct hwt_etm_packet *packet = r->end; open && packet > r->resolved;) {
		unsigned elements = p0_elements_in(r, --packet);

		if (packet->kind == HWT_ETM_ATOMS) {
			packet->atoms ^= (uint32_t)(HWT_BIT(elements) / 2);
			return true;
		}
		if (packet->kind == HWT_ETM_ADDRESS)
			packet->kind =
				packet->context.present ? HWT_ETM_CONTEXT : HWT_ETM_IRRELEVANT;
		may_precede_sync |= packet->kind == HWT_ETM_TRACE_INFO;
		open -= elements;
	}
	return may_precede_sync;
}

/* No one will say whether the open elements ran. `packet`, if there is one, tells why. */
static void discard(struct hwt_etm_resolver *r, const struct hwt_etm_packet *packet)
{
	cancel(r, r->depth);
	if (packet)
		add(r, packet);
	r->resolved = r->end;
	r->knows_depth = false;
}

/* Afterwards the depth is the packet's, so that it makes no difference where decoding began. */
static void add_trace_info(struct hwt_etm_resolver *r, const struct hwt_etm_packet *packet)
{
	const struct hwt_etm_packet loss = { .at = packet->at, .kind = HWT_ETM_BAD };

	if (packet->value != r->depth)
		discard(r, r->knows_depth ? &loss : NULL);
	r->depth = packet->value;
	r->knows_depth = true;
	add(r, packet);
}

/* False if the packet speaks of more elements than are open. */
static bool apply(struct hwt_etm_resolver *r, const struct hwt_etm_packet *packet)
{
	switch (packet->kind) {
	case HWT_ETM_CYCLES:
	case HWT_ETM_COMMIT:
		if (packet->value > r->depth)
			return false;
		r->depth -= packet->value;
		return true;
	case HWT_ETM_CANCEL:
		if (packet->atoms > 1)
			add(r, &(struct hwt_etm_packet){ .at = packet->at,
							 .kind = HWT_ETM_ATOMS,
							 .atoms = packet->atoms });
		if (packet->value > r->depth)
			return false;
		cancel(r, packet->value);
		return !packet->mispredicts || mispredict(r);
	case HWT_ETM_TRACE_INFO:
		add_trace_info(r, packet);
		return true;
	case HWT_ETM_UNKNOWN ... HWT_ETM_CUT_SHORT:
	case HWT_ETM_DISCARD:
	case HWT_ETM_OVERFLOW:
		discard(r, packet);
		return true;
	default:
		if (bears_on_flow(packet))
			add(r, packet);
		return true;
	}
}

static uint8_t peek(struct hwt_cursor c)
{
	return hwt_cursor_u8(&c);
}

/* Atoms, their targets and short commits are most of the trace, and need none of the above. */
static void add_common_packets(struct hwt_etm_resolver *r, const struct hwt_etm_packet *limit)
{
	const uint64_t deepest = r->reader.cpu->idr8,
		       highest = hwt_etm_highest_address(r->reader.cpu);
	const size_t longest = hwt_etm_address_sizes[HWT_ETM_OP_ADDRESS_64];
	struct hwt_cursor packets = r->reader.packets;
	struct hwt_etm_packet *end = r->end;
	uint64_t depth = r->depth, address;

	for (struct hwt_cursor c = packets; end < limit && hwt_cursor_left(&c) > longest;
	     packets = c) {
		uint8_t header = hwt_cursor_u8(&c);
		uint32_t atoms = hwt_etm_atoms[header];

		if (atoms) {
			*end++ = (struct hwt_etm_packet){ .at = packets.at,
							  .kind = HWT_ETM_ATOMS,
							  .atoms = atoms };
			depth = hwt_min(depth + hwt_etm_atom_count(atoms), deepest);
		} else if (header == HWT_ETM_OP_COMMIT && peek(c) <= hwt_min(depth, 0x7f)) {
			depth -= hwt_cursor_u8(&c);
		} else if (hwt_etm_read_address(&c, header, r->reader.addresses, &address) &&
			   address <= highest && peek(c) != HWT_ETM_OP_CONTEXT) {
			hwt_etm_push_address(r->reader.addresses, address);
			*end++ = (struct hwt_etm_packet){ packets.at, HWT_ETM_ADDRESS,
							  .address = address, .has_address = true };
		} else {
			break;
		}
	}
	r->reader.packets = packets;
	r->end = end;
	r->depth = depth;
}

/* All is resolved up to the packet with the oldest open element. */
static void find_resolved(struct hwt_etm_resolver *r)
{
	struct hwt_etm_packet *packet = r->end;

	for (uint64_t open = 0; open < r->depth && packet > r->resolved;)
		open += p0_elements_in(r, --packet);
	r->resolved = packet;
}

/* Call it when all resolved packets have been given out. False at the end of the trace. */
static bool add_batch(struct hwt_etm_resolver *r)
{
	const size_t room = QUEUE_SIZE - MOST_ADDED, open = (size_t)(r->end - r->resolved);
	const struct hwt_etm_packet *limit = r->queue + hwt_min(open + BATCH, room);
	struct hwt_etm_packet packet;

	memmove(r->queue, r->resolved, open * sizeof(*r->queue));
	r->next = r->resolved = r->queue;
	r->end = r->queue + open;
	do {
		add_common_packets(r, limit);
		if (!read_packet(r, &packet)) {
			discard(r, NULL);
			return r->next < r->resolved;
		}
		if (open >= room || !apply(r, &packet)) {
			give_up_period(r, &packet, HWT_ETM_BAD);
			discard(r, &packet);
		}
	} while (r->end < limit && open < room);
	find_resolved(r);
	return true;
}

static const struct hwt_etm_packet *next_of_any_kind(struct hwt_etm_resolver *r)
{
	if (!r->queue)
		return read_packet(r, &r->packet) ? &r->packet : NULL;
	while (r->next == r->resolved) {
		if (!add_batch(r))
			return NULL;
	}
	return r->next++;
}

const struct hwt_etm_packet *hwt_etm_resolver_next(struct hwt_etm_resolver *r)
{
	const struct hwt_etm_packet *packet = next_of_any_kind(r);

	while (packet && !bears_on_flow(packet))
		packet = next_of_any_kind(r);
	return packet;
}
