/* Chooses the engine for each part of a segment, and says where a stream can be cut. */
#include "decoders/cs-etm/cs_etm.h"

#include "base/causes.h"
#include "decoders/cs-etm/etm3.h"
#include "decoders/cs-etm/state.h"

/* The name of a configured feature that the fast engine lacks, or NULL. */
static const char *unsupported_feature(const struct hwt_etm_cpu *cpu)
{
	const uint32_t data_trace = 0x30006, conditional_trace = 0x700;

	if (cpu->kind == HWT_ETM_V3)
		return "an older protocol";
	if (cpu->profile == HWT_PROFILE_M && !cpu->is_guest)
		return "M-profile";
	if (hwt_etm_speculates(cpu))
		return "speculation";
	if (cpu->config & (data_trace | conditional_trace))
		return "data or conditional tracing";
	return cpu->config & HWT_TRCCONFIGR_Q_ELEMENTS ? "Q elements" : NULL;
}

static enum hwt_status refuse(const struct hwt_etm_cpu *cpu, const char *feature,
			      struct hwt_error *err)
{
	return hwt_fail_for(err, HWT_ERR_UNSUPPORTED, HWT_CAUSE_NEEDS_REFERENCE_ENGINE,
			    "the trace of CPU %d uses %s, which the fast engine lacks", cpu->cpu,
			    feature);
}

/*
 * OpenCSD restarts at the last anchor (see state.h), muted until it has caught up, and decodes up
 * to the next anchor. `span` is then what is left for the fast engine.
 */
static enum hwt_status fall_back_to_opencsd(struct hwt_etm_state *state, struct hwt_etm_span *span,
					    struct hwt_error *err)
{
	struct hwt_walker *walker = state->walker;
	struct hwt_etm_span fallback = *span;

	if (state->anchored_sync)
		fallback = (struct hwt_etm_span){ .start = state->anchored_sync };
	fallback.stop = fallback.start + 1;
	fallback.resume_at = state->at;
	hwt_etm_state_init(state, walker, fallback);
	HWT_TRY(hwt_etm_follow_opencsd(state, err));

	span->start = state->done && state->sync < span->stop ? state->sync : span->stop;
	span->report_first_anchor = false;
	if (span->start > fallback.resume_at)
		walker->sink.result->totals.bytes[HWT_ENGINE_REFERENCE] +=
			(uint64_t)(span->start - fallback.resume_at);
	return HWT_OK;
}

/* Bytes before the first A-Sync are lost flow, unless they are only filler. */
static const uint8_t *skip_to_first_sync(struct hwt_walker *walker, struct hwt_cursor bytes)
{
	const uint8_t ignore_packet = 0x70;
	struct hwt_cursor skipped = hwt_cursor_split(&bytes, hwt_etm_find_sync(bytes));
	size_t size = hwt_cursor_left(&skipped);

	while (hwt_cursor_left(&skipped)) {
		uint8_t byte = hwt_cursor_u8(&skipped);

		if (byte && byte != ignore_packet) {
			hwt_walker_unsynced(walker, size);
			break;
		}
	}
	return bytes.at;
}

static enum hwt_status decode(struct hwt_walker *walker, const struct hwt_segment *segment,
			      enum hwt_engine engine, struct hwt_error *err)
{
	const struct hwt_etm_cpu *cpu = segment->stream->etm;
	uint64_t *bytes_by = walker->sink.result->totals.bytes;
	struct hwt_etm_state state;

	if (!cpu) {
		hwt_walker_gap(walker, HWT_GAP_UNKNOWN_SOURCE, 0, segment->own_size);
		return HWT_OK;
	}

	const char *lacking = unsupported_feature(cpu);
	struct hwt_etm_span span = {
		.start = segment->is_first && cpu->kind != HWT_ETM_V3
				 ? skip_to_first_sync(walker, segment->bytes)
				 : segment->bytes.at,
		.stop = segment->bytes.at + segment->own_size,
		.resume_at = segment->bytes.at,
		.report_first_anchor = segment->is_first,
	};

	if (lacking && engine == HWT_ENGINE_FAST)
		return refuse(cpu, lacking, err);
	if (lacking || engine == HWT_ENGINE_REFERENCE) {
		bytes_by[HWT_ENGINE_REFERENCE] = segment->own_size;
		if (cpu->kind == HWT_ETM_V3)
			return hwt_etm3_decode(walker, err);
		hwt_etm_state_init(&state, walker, span);
		return hwt_etm_follow_opencsd(&state, err);
	}
	/* A segment that ends before the first sync point must still report its anchor. */
	do {
		hwt_etm_state_init(&state, walker, span);
		if (hwt_etm_follow_fast(&state))
			break;
		if (engine == HWT_ENGINE_FAST)
			return refuse(cpu, "AArch32 or a rare packet, or is damaged", err);
		HWT_TRY(fall_back_to_opencsd(&state, &span, err));
	} while (span.start < span.stop);
	bytes_by[HWT_ENGINE_FAST] = segment->own_size - bytes_by[HWT_ENGINE_REFERENCE];
	return HWT_OK;
}

/* Reads up to the anchor, as state.c finds it. False if a worker could not start from it. */
static bool reach_anchor(struct hwt_etm_reader *reader)
{
	bool has_address = false, has_context = false;

	hwt_etm_read_packet(reader); /* the A-Sync */
	if (hwt_etm_read_packet(reader).kind != HWT_ETM_TRACE_INFO)
		return false;
	while (!has_address || !has_context) {
		struct hwt_etm_packet packet = hwt_etm_read_packet(reader);

		if (packet.kind <= HWT_ETM_NEEDS_OPENCSD || packet.kind == HWT_ETM_TRACE_INFO ||
		    packet.kind == HWT_ETM_OVERFLOW || packet.kind == HWT_ETM_EXCEPTION)
			return false;
		if (hwt_etm_is_aarch32(reader->cpu, packet.context))
			return false;
		if (packet.kind == HWT_ETM_ATOMS || packet.kind == HWT_ETM_TRACE_ON ||
		    packet.kind == HWT_ETM_ADDRESS)
			has_address = packet.kind == HWT_ETM_ADDRESS;
		has_context |= packet.context.present;
	}
	return true;
}

/* The previous worker needs the anchor, and the timestamp that follows its last branches. */
static size_t overlap(struct hwt_cursor bytes, const struct hwt_stream *stream)
{
	const uint8_t *start = bytes.at;
	struct hwt_etm_reader reader = { .packets = hwt_etm_take_period(&bytes),
					 .cpu = stream->etm };

	if (!stream->etm || unsupported_feature(stream->etm) || !reach_anchor(&reader))
		return 0;
	for (bool has_timestamp = !hwt_etm_has_timestamps(stream->etm); !has_timestamp;) {
		enum hwt_etm_packet_kind kind = hwt_etm_read_packet(&reader).kind;

		if (kind == HWT_ETM_BAD || kind == HWT_ETM_CUT_SHORT)
			return 0;
		has_timestamp = kind == HWT_ETM_TIMESTAMP;
	}
	return (size_t)(reader.packets.at - start);
}

static uint64_t first_ticks(const struct hwt_metadata *metadata, const struct hwt_segment *segment)
{
	const struct hwt_etm_cpu *cpu = segment->stream->etm;
	struct hwt_cursor bytes = segment->bytes;
	struct hwt_etm_clock clock;

	(void)metadata;
	if (!cpu || cpu->kind == HWT_ETM_V3)
		return 0;
	hwt_cursor_skip(&bytes, hwt_etm_find_sync(bytes));
	hwt_etm_clock_start(&clock, cpu, bytes);
	return hwt_etm_clock_at(&clock, bytes.at);
}

const struct hwt_protocol_ops hwt_cs_etm_ops = {
	.find_sync = hwt_etm_find_sync,
	.overlap = overlap,
	.first_ticks = first_ticks,
	.decode = decode,
};
