#include "decoders/cs-etm/intervals.h"

#define MOST_ATOMS 63

static void start_interval(struct hwt_etm_splitter *s)
{
	bool is_user = !s->context.level;
	struct hwt_etm_interval interval = { .position = s->position,
					     .causes = s->causes,
					     .tid = s->context.tid,
					     .is_user = is_user,
					     .is_64_bit = s->context.is_64_bit,
					     .start = is_user ? s->address : 0,
					     .atoms = 1 };

	s->out_of_memory |= !hwt_vec_push(&s->list, interval);
	s->in_user_code = s->takes_atoms = is_user && !s->out_of_memory;
	s->causes = 0;
}

/*
 * Called when an atom or exception shows that code ran at the pending address and context. Starts
 * an interval if one is due, and returns the current one if this is user code.
 */
static struct hwt_etm_interval *run(struct hwt_etm_splitter *s)
{
	struct hwt_etm_interval *last = hwt_vec_last(&s->list);

	if (s->has_position && s->context.present) {
		bool is_user = !s->context.level;

		if (!last || s->causes || s->context.tid != last->tid ||
		    (is_user && !s->in_user_code)) {
			if (s->has_address || !is_user)
				start_interval(s);
		} else if (!is_user && last->is_user && !last->kernel_position) {
			last->kernel_position = s->position;
		}
		s->in_user_code &= is_user;
	}
	s->has_position = s->has_address = s->is_synced = false;
	return s->in_user_code ? hwt_vec_last(&s->list) : NULL;
}

static void take_atoms(struct hwt_etm_splitter *s, uint64_t atoms)
{
	struct hwt_etm_interval *interval = run(s);

	if (!interval || !s->takes_atoms)
		return;

	unsigned count = hwt_etm_atom_count(interval->atoms);
	s->takes_atoms = count + hwt_etm_atom_count(atoms) <= MOST_ATOMS;
	if (s->takes_atoms)
		interval->atoms = atoms << count | (interval->atoms & hwt_mask(count));
}

static void take_context(struct hwt_etm_splitter *s, struct hwt_etm_context context,
			 uint64_t position)
{
	if (!s->has_position || (context.level && context.tid != s->context.tid && !s->causes))
		s->position = position;
	s->has_position = true;
	s->context = context;
}

static void take_address(struct hwt_etm_splitter *s, const struct hwt_etm_packet *packet,
			 uint64_t position)
{
	const struct hwt_etm_switch_points *points = &s->switch_points;
	uint64_t address = packet->address & ~HWT_ETM_THUMB;

	/* An address that a sync point gives may be that of any branch. */
	if (s->in_user_code && s->takes_atoms && !s->is_synced && !s->has_address)
		s->list.items[s->list.count - 1].target = address;
	if (address && (address == points->resumed || address == points->forked))
		s->causes |= HWT_ETM_AFTER_SWITCH;

	/* Without the kernel, the first address after an exception may still be its vector. */
	if (!s->has_position || (s->has_address && address != s->address))
		s->position = position;
	s->takes_atoms = false;
	s->has_position = s->has_address = true;
	s->address = address;
	if (packet->context.present)
		take_context(s, packet->context, position);
}

static void end_interval(struct hwt_etm_splitter *s, unsigned cause)
{
	s->causes |= cause;
	s->in_user_code = s->has_position = s->has_address = false;
}

static void take_exception(struct hwt_etm_splitter *s, const struct hwt_etm_packet *exception,
			   uint64_t position)
{
	if (!exception->has_address) {
		end_interval(s, HWT_ETM_AFTER_LOSS);
		return;
	}
	if (exception->at_target)
		take_address(s, exception, position);
	else if (exception->context.present)
		take_context(s, exception->context, position);

	struct hwt_etm_interval *interval = run(s);
	if (interval) {
		interval->end = exception->address & ~HWT_ETM_THUMB;
		interval->ends_in_call = hwt_etm_is_call(s->cpu, (unsigned)exception->value);
	}
	s->in_user_code = false;
}

/* False if the rest of the period cannot be read. */
static bool take_packet(struct hwt_etm_splitter *s, struct hwt_etm_reader *reader,
			uint64_t position)
{
	struct hwt_etm_packet packet = hwt_etm_read_packet(reader);

	if (packet.kind == HWT_ETM_ADDRESS) {
		take_address(s, &packet, position);
	} else if (packet.kind == HWT_ETM_CONTEXT) {
		take_context(s, packet.context, position);
	} else if (packet.kind == HWT_ETM_EXCEPTION) {
		take_exception(s, &packet, position);
	} else if (packet.kind == HWT_ETM_TRACE_INFO) {
		s->is_synced = true;
	} else if (packet.kind == HWT_ETM_TRACE_ON) {
		end_interval(s, s->is_synced ? HWT_ETM_AFTER_START : HWT_ETM_AFTER_TRACE_ON);
	} else if (packet.kind == HWT_ETM_OVERFLOW || hwt_etm_is_error(packet.kind)) {
		end_interval(s, HWT_ETM_AFTER_LOSS);
	} else if (packet.kind > HWT_ETM_ATOMS) {
		run(s);
		s->takes_atoms = false; /* the next ones do not follow on from those so far */
	}
	return !hwt_etm_is_error(packet.kind);
}

/* Atoms and the targets of branches are most of the trace, and in mid-interval say nothing new. */
static void skip_common_packets(const struct hwt_etm_splitter *s, struct hwt_etm_reader *reader)
{
	for (struct hwt_cursor next = reader->packets;;) {
		uint8_t header = hwt_cursor_u8(&next);
		uint64_t address;

		if (header >= HWT_ETM_OP_FIRST_ATOM) {
			reader->packets.at = next.at;
			continue;
		}
		if (!hwt_etm_read_address(&next, header, reader->addresses, &address) ||
		    hwt_cursor_u8(&next) < HWT_ETM_OP_FIRST_ATOM ||
		    address == s->switch_points.resumed || address == s->switch_points.forked)
			return;
		hwt_etm_push_address(reader->addresses, address);
		reader->packets.at = next.at;
	}
}

void hwt_etm_split(struct hwt_etm_splitter *s, struct hwt_cursor bytes, uint64_t position)
{
	const uint8_t *first = bytes.at;

	hwt_cursor_skip(&bytes, hwt_etm_find_sync(bytes));
	while (hwt_cursor_left(&bytes)) {
		struct hwt_etm_reader reader = { .packets = hwt_etm_take_period(&bytes),
						 .cpu = s->cpu };

		for (bool is_readable = true; is_readable && hwt_cursor_left(&reader.packets);) {
			struct hwt_cursor next = reader.packets;
			uint32_t atoms = hwt_etm_atoms[hwt_cursor_u8(&next)];

			if (!atoms) {
				is_readable = take_packet(
					s, &reader,
					position + (uint64_t)(reader.packets.at - first));
				continue;
			}
			reader.packets.at = next.at;
			take_atoms(s, atoms);
			if (!s->takes_atoms)
				skip_common_packets(s, &reader);
		}
	}
}

bool hwt_etm_names_thread(const struct hwt_etm_cpu *cpu, struct hwt_cursor bytes)
{
	hwt_cursor_skip(&bytes, hwt_etm_find_sync(bytes));
	for (struct hwt_etm_reader reader = { .packets = bytes, .cpu = cpu };;) {
		struct hwt_etm_packet packet = hwt_etm_read_packet(&reader);

		if (packet.context.present || hwt_etm_is_error(packet.kind))
			return packet.context.present && packet.context.tid != HWT_NONE;
	}
}
