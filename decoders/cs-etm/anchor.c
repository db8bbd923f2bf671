#include "decoders/cs-etm/anchor.h"

#include "decoders/cs-etm/resolver.h"
#include "decoders/cs-etm/skip.h"

const uint8_t *hwt_etm_seek_anchor(struct hwt_etm_anchor_search *search,
				   const struct hwt_etm_cpu *cpu,
				   const struct hwt_etm_packet *packet)
{
	const uint8_t *trace_info = search->trace_info;

	if (packet->kind == HWT_ETM_TRACE_INFO)
		*search = (struct hwt_etm_anchor_search){ packet->at, false,
							  !hwt_etm_needs_context(cpu) };
	else if (packet->kind == HWT_ETM_ADDRESS)
		search->has_address = true;
	else if (packet->kind >= HWT_ETM_ATOMS || hwt_etm_is_error(packet->kind))
		search->has_address = false;
	search->has_context |= packet->context.present;
	if (!search->has_address || !search->has_context)
		return NULL;
	search->trace_info = NULL;
	return trace_info;
}

/* Whether a worker that does not yet know where it is can pass over the packet. */
static bool may_precede_anchor(const struct hwt_etm_packet *packet)
{
	return (packet->kind >= HWT_ETM_INSTRUMENTATION && packet->kind <= HWT_ETM_ATOMS) ||
	       packet->kind == HWT_ETM_TRACE_ON;
}

/* NULL if a worker could not start from the sync point. */
static const uint8_t *find_anchor(struct hwt_etm_resolver *resolver)
{
	const struct hwt_etm_packet *packet = hwt_etm_resolver_next(resolver);
	struct hwt_etm_anchor_search search = { 0 };

	if (!packet || packet->kind != HWT_ETM_TRACE_INFO)
		return NULL;
	while (!hwt_etm_seek_anchor(&search, resolver->reader.cpu, packet)) {
		packet = hwt_etm_resolver_next(resolver);
		if (!packet || !may_precede_anchor(packet))
			return NULL;
	}
	return packet->at;
}

/* The end of the period's first timestamp after `at`; NULL if there is none. */
static const uint8_t *find_timestamp(struct hwt_etm_reader reader, const uint8_t *at)
{
	struct hwt_cursor periods = reader.packets;

	for (reader.packets = hwt_etm_take_period(&periods);;) {
		struct hwt_etm_packet packet = hwt_etm_read_rare_packet(&reader);

		if (hwt_etm_is_error(packet.kind))
			return NULL;
		if (packet.kind == HWT_ETM_TIMESTAMP && packet.at > at)
			return reader.packets.at;
	}
}

/*
 * A worker takes the user code that it starts in for the host's, since only the kernel that
 * returned to it says otherwise. If kernels are traced, the cut can wait for one. If not, the only
 * sign of a guest is the level of the next exception's vector.
 */
static bool may_start_in_guest_program(struct hwt_etm_reader reader)
{
	for (bool is_in_program = false; hwt_cursor_left(&reader.packets);) {
		struct hwt_etm_context context = hwt_etm_read_rare_packet(&reader).context;

		if (!context.present)
			continue;
		if (context.level)
			return is_in_program && context.level == 1;
		if (reader.cpu->traces_kernel)
			return true;
		is_in_program = true;
	}
	return false;
}

/* The previous worker needs the anchor, resolved, and the timestamp after its last branches. */
size_t hwt_etm_overlap(struct hwt_cursor bytes, const struct hwt_etm_cpu *cpu)
{
	struct hwt_etm_reader reader = { .packets = bytes, .cpu = cpu };
	struct hwt_etm_resolver resolver HWT_CLEANUP(hwt_etm_resolver_fini) = { 0 };

	if (cpu->kernel_is_at_el2 && may_start_in_guest_program(reader))
		return 0;
	if (!hwt_etm_resolver_init(&resolver, cpu, bytes))
		return 0;

	const uint8_t *anchor = find_anchor(&resolver);
	const uint8_t *dated =
		anchor && hwt_etm_has_timestamps(cpu) ? find_timestamp(reader, anchor) : anchor;
	if (!dated)
		return 0;
	return hwt_max((size_t)(dated - bytes.at), (size_t)(resolver.reader.packets.at - bytes.at));
}
