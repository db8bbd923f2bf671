#include "decoders/cs-etm/dump.h"

#include <stdio.h>

#include "decoders/cs-etm/opencsd.h"
#include "decoders/cs-etm/packet.h"

struct dumper {
	dcd_tree_handle_t tree;
	ocsd_trace_protocol_t protocol;
	hwt_packet_fn *visit;
	void *context;
	uint64_t position; /* of the bytes being fed; OpenCSD's own index has only 32 bits */

	/* OpenCSD before 1.4 takes an ETE instrumentation packet's header for a reserved one. */
	bool is_ete;
	bool has_header; /* it has just done so, and the payload is ours to list */
};

static void on_packet(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
		      const void *packet, uint32_t size, const uint8_t *bytes)
{
	struct dumper *dumper = (struct dumper *)context;
	char text[512];

	if (operation != OCSD_OP_DATA)
		return;
	dumper->has_header = dumper->is_ete && size == 1 && *bytes == HWT_ETM_OP_INSTRUMENTATION &&
			     ((const ocsd_etmv4_i_pkt *)packet)->type == ETM4_PKT_I_RESERVED;
	if (dumper->has_header ||
	    hwt_libopencsd.pkt_str(dumper->protocol, packet, text, sizeof(text)) != OCSD_OK)
		return;

	char *colon = strstr(text, " : ");
	if (colon)
		*colon = '\0';

	struct hwt_packet_listing listing = {
		.position =
			dumper->position + (uint64_t)hwt_sign_extend(index - dumper->position, 32),
		.bytes = hwt_cursor_over(bytes, size),
		.name = text,
		.details = colon ? colon + 3 : "",
	};
	dumper->visit(dumper->context, &listing);
}

static void destroy(void *state)
{
	struct dumper *dumper = state;

	if (dumper)
		hwt_opencsd_destroy(&dumper->tree);
	free(dumper);
}

static void *create(const struct hwt_stream *stream, hwt_packet_fn *visit, void *context,
		    struct hwt_error *err)
{
	struct dumper *dumper = malloc(sizeof(*dumper));
	struct hwt_opencsd_callbacks callbacks = { .packet = on_packet, .context = dumper };

	if (!dumper) {
		(void)hwt_no_memory(err);
		return NULL;
	}
	*dumper = (struct dumper){ .protocol = OCSD_PROTOCOL_ETMV4I,
				   .is_ete = stream->etm->kind == HWT_ETM_ETE,
				   .visit = visit,
				   .context = context };
	if (stream->etm->kind == HWT_ETM_V3)
		dumper->protocol =
			hwt_etm_is_ptm(stream->etm) ? OCSD_PROTOCOL_PTM : OCSD_PROTOCOL_ETMV3;
	if (hwt_opencsd_create(stream->etm, &callbacks, &dumper->tree, err) == HWT_OK)
		return dumper;
	destroy(dumper);
	return NULL;
}

static void list_instrumentation(struct dumper *dumper, struct hwt_cursor *payload)
{
	const uint8_t *header = payload->at - 1;
	unsigned level = hwt_cursor_u8(payload);
	uint64_t value = hwt_cursor_u64(payload);
	char details[64] = "Instrumentation; cut short";

	if (payload->overrun)
		*payload = hwt_cursor_over(payload->end, 0);
	else
		snprintf(details, sizeof(details), "Instrumentation; EL%u; Payload=0x%" PRIx64,
			 level, value);
	dumper->visit(dumper->context, &(struct hwt_packet_listing){
					       .position = dumper->position,
					       .bytes = { .at = header, .end = payload->at },
					       .name = "I_ITE",
					       .details = details,
				       });
	dumper->has_header = false;
}

/* How much to feed at once. A byte that may be an instrumentation header goes alone. */
static size_t next_size(const struct dumper *dumper, struct hwt_cursor bytes)
{
	size_t most = hwt_min(hwt_cursor_left(&bytes), HWT_MIB(1));
	const uint8_t *header =
		dumper->is_ete ? memchr(bytes.at, HWT_ETM_OP_INSTRUMENTATION, most) : NULL;

	return header ? hwt_max((size_t)(header - bytes.at), 1) : most;
}

static void feed(void *state, uint64_t position, struct hwt_cursor *bytes, bool is_last)
{
	const size_t instrumentation_size = 10;
	struct dumper *dumper = state;
	const uint8_t *first = bytes->at;

	while (hwt_cursor_left(bytes) >= (is_last ? 1 : instrumentation_size)) {
		dumper->position = position + (uint64_t)(bytes->at - first);
		if (!hwt_opencsd_feed(dumper->tree, dumper->position, bytes,
				      next_size(dumper, *bytes)))
			hwt_opencsd_send_op(dumper->tree, OCSD_OP_RESET);
		if (dumper->has_header)
			list_instrumentation(dumper, bytes);
	}
	if (is_last)
		hwt_opencsd_send_op(dumper->tree, OCSD_OP_EOT);
}

const struct hwt_dumper_ops hwt_cs_etm_dumper = { create, feed, destroy };
