#include "decoders/cs-etm/dump.h"

#include "decoders/cs-etm/opencsd.h"

struct dumper {
	dcd_tree_handle_t tree;
	ocsd_trace_protocol_t protocol;
	hwt_packet_fn *visit;
	void *context;
	uint64_t position; /* of the bytes being fed; OpenCSD's own index has only 32 bits */
};

static void on_packet(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
		      const void *packet, uint32_t size, const uint8_t *bytes)
{
	const struct dumper *dumper = context;
	char text[512];

	if (operation != OCSD_OP_DATA ||
	    ocsd_pkt_str(dumper->protocol, packet, text, sizeof(text)) != OCSD_OK)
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

static void feed(void *state, uint64_t position, struct hwt_cursor *bytes, bool is_last)
{
	struct dumper *dumper = state;
	const uint8_t *first = bytes->at;

	while (hwt_cursor_left(bytes)) {
		dumper->position = position + (uint64_t)(bytes->at - first);
		if (!hwt_opencsd_feed(dumper->tree, dumper->position, bytes, HWT_MIB(1)))
			hwt_opencsd_send_op(dumper->tree, OCSD_OP_RESET);
	}
	if (is_last)
		hwt_opencsd_send_op(dumper->tree, OCSD_OP_EOT);
}

const struct hwt_dumper_ops hwt_cs_etm_dumper = { create, feed, destroy };
