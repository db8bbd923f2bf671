/* Chooses the engine for a segment of CoreSight trace. */
#include "decoders/cs-etm/cs_etm.h"

#include "base/causes.h"
#include "decoders/cs-etm/engines.h"
#include "decoders/cs-etm/etm3.h"

/* Bytes before the first A-Sync are lost flow, unless they are only filler. */
static const uint8_t *skip_to_first_sync(struct hwt_walker *walker, struct hwt_cursor bytes)
{
	struct hwt_cursor skipped = hwt_cursor_split(&bytes, hwt_etm_find_sync(bytes));
	size_t size = hwt_cursor_left(&skipped);

	while (hwt_cursor_left(&skipped)) {
		uint8_t byte = hwt_cursor_u8(&skipped);

		if (byte && byte != HWT_ETM_OP_IGNORE) {
			hwt_walker_unsynced(walker, size);
			break;
		}
	}
	return bytes.at;
}

static enum hwt_status decode_etm4(struct hwt_walker *walker, const struct hwt_segment *segment,
				   enum hwt_engine engine, struct hwt_error *err)
{
	const struct hwt_etm_cpu *cpu = segment->stream->etm;
	struct hwt_cursor bytes = segment->bytes;
	struct hwt_etm_resolver resolver HWT_CLEANUP(hwt_etm_resolver_fini) = { 0 };
	struct hwt_etm_state state;

	if (segment->is_first)
		bytes.at = skip_to_first_sync(walker, bytes);
	if (!hwt_etm_resolver_init(&resolver, cpu, bytes))
		return hwt_no_memory(err);
	hwt_etm_state_init(&state, walker, bytes.at);
	if (engine == HWT_ENGINE_FAST)
		hwt_etm_follow_fast(&state, &resolver);
	else
		HWT_TRY(hwt_etm_follow_opencsd(&state, &resolver, err));
	if (!state.done)
		hwt_etm_finish(&state);
	return HWT_OK;
}

static enum hwt_status decode(struct hwt_walker *walker, const struct hwt_segment *segment,
			      enum hwt_engine engine, struct hwt_error *err)
{
	const struct hwt_etm_cpu *cpu = segment->stream->etm;

	if (!cpu) {
		hwt_walker_gap(walker, HWT_GAP_UNKNOWN_SOURCE, 0, segment->own_size);
		return HWT_OK;
	}
	if (cpu->kind == HWT_ETM_V3 && engine == HWT_ENGINE_FAST)
		return hwt_fail_for(
			err, HWT_ERR_UNSUPPORTED, HWT_CAUSE_NEEDS_REFERENCE_ENGINE,
			"the trace of CPU %d uses an older protocol, %s, which the fast "
			"engine lacks",
			cpu->cpu, hwt_etm_kind_name(cpu));
	if (engine == HWT_ENGINE_AUTO)
		engine = cpu->kind == HWT_ETM_V3 ? HWT_ENGINE_REFERENCE : HWT_ENGINE_FAST;
	walker->sink.result->totals.bytes[engine] = segment->own_size;
	return cpu->kind == HWT_ETM_V3 ? hwt_etm3_decode(walker, err)
				       : decode_etm4(walker, segment, engine, err);
}

static size_t overlap(struct hwt_cursor bytes, const struct hwt_stream *stream)
{
	const struct hwt_etm_cpu *cpu = stream->etm;

	return cpu && cpu->kind != HWT_ETM_V3 ? hwt_etm_overlap(bytes, cpu) : 0;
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
