#include "flow/segment_cache.h"

#include "flow/merge.h"

/* A span is unpacked whole when a cursor enters it, and no span is larger than its chunk. */
#define CHUNK_LIMIT HWT_KIB(32)

struct hwt_cached_chunk {
	TAILQ_ENTRY(hwt_cached_chunk) link;
	struct hwt_segment_output output; /* empty while it is not in memory */
	struct hwt_spill_ref spilled;
};

struct cached_segment {
	size_t segment, span_count;
	HWT_VEC(struct chunk_entry {
		size_t first_span;
		uint64_t instructions_before;
		struct hwt_cached_chunk *chunk;
	}) chunks;
};

struct hwt_cached_stream {
	struct cached_segment segments[HWT_CACHED_SEGMENTS_PER_STREAM]; /* last used first */
	size_t count;
};

/* ---- Chunks, in memory and in the temporary file ---- */

static void add_resident(struct hwt_segment_cache *cache, struct hwt_cached_chunk *chunk)
{
	TAILQ_INSERT_TAIL(&cache->resident, chunk, link);
	cache->resident_bytes += chunk->output.data.capacity +
				 chunk->output.spans.capacity * sizeof(struct hwt_output_span);
}

static void remove_resident(struct hwt_segment_cache *cache, struct hwt_cached_chunk *chunk)
{
	TAILQ_REMOVE(&cache->resident, chunk, link);
	cache->resident_bytes -= chunk->output.data.capacity +
				 chunk->output.spans.capacity * sizeof(struct hwt_output_span);
}

static void free_output(struct hwt_segment_output *output)
{
	hwt_segment_output_fini(output);
	*output = (struct hwt_segment_output){ .opening_gap = 0 };
}

static enum hwt_status make_room(struct hwt_segment_cache *cache, struct hwt_error *err)
{
	while (cache->resident_bytes > HWT_BUDGET_OUTPUT) {
		struct hwt_cached_chunk *oldest = TAILQ_FIRST(&cache->resident);

		remove_resident(cache, oldest);
		enum hwt_status status = oldest->spilled.size
						 ? HWT_OK
						 : hwt_spill_write(&cache->spill, &oldest->output,
								   &oldest->spilled, err);
		if (status != HWT_OK) {
			add_resident(cache, oldest);
			return status;
		}
		free_output(&oldest->output);
	}
	return HWT_OK;
}

static enum hwt_status load_chunk(struct hwt_segment_cache *cache, struct hwt_cached_chunk *chunk,
				  struct hwt_error *err)
{
	if (chunk->output.spans.count)
		return HWT_OK;
	HWT_TRY(make_room(cache, err));

	enum hwt_status status =
		hwt_spill_read(&cache->spill, &chunk->spilled, &chunk->output, err);
	if (status == HWT_OK)
		add_resident(cache, chunk);
	else
		free_output(&chunk->output);
	return status;
}

static void drop_segment(struct hwt_segment_cache *cache, struct cached_segment *cached)
{
	hwt_vec_each(entry, &cached->chunks) {
		if (entry->chunk->output.spans.count)
			remove_resident(cache, entry->chunk);
		hwt_segment_output_fini(&entry->chunk->output);
		hwt_spill_release(&cache->spill, &entry->chunk->spilled);
		free(entry->chunk);
	}
	hwt_vec_fini(&cached->chunks);
	cached->span_count = 0;
}

enum hwt_status hwt_segment_cache_init(struct hwt_segment_cache *cache, struct hwt_error *err)
{
	const struct hwt_plan *plan = &cache->flow->plan;

	TAILQ_INIT(&cache->resident);
	return hwt_vec_obtain(&cache->infos, plan->segments.count) &&
			       hwt_vec_obtain(&cache->streams, plan->streams.list.count)
		       ? HWT_OK
		       : hwt_no_memory(err);
}

void hwt_segment_cache_fini(struct hwt_segment_cache *cache)
{
	hwt_vec_each(stream, &cache->streams) {
		while (stream->count)
			drop_segment(cache, &stream->segments[--stream->count]);
	}
	hwt_vec_each(info, &cache->infos) {
		if (info->result)
			hwt_segment_result_fini(info->result);
		free(info->result);
	}
	hwt_vec_fini(&cache->streams);
	hwt_vec_fini(&cache->infos);
	hwt_spill_fini(&cache->spill);
}

/* Carries the segment's times forward into `latest_before`, until that changes nothing. */
static void mark_known(struct hwt_segment_cache *cache, size_t segment)
{
	const struct hwt_plan *plan = &cache->flow->plan;
	struct hwt_segment_info *info = &cache->infos.items[segment];

	info->is_known = true;
	while (info->is_known && ++segment < plan->segments.count &&
	       !hwt_plan_starts_stream(plan, segment)) {
		struct hwt_span_times latest =
			hwt_span_times_max(info->latest, info->latest_before);

		info++;
		if (memcmp(&latest, &info->latest_before, sizeof(latest)) == 0)
			break;
		info->latest_before = latest;
	}
}

/* ---- Decoding one segment ---- */

struct filling {
	struct hwt_segment_result result; /* first, so that keep_chunk() finds this structure */
	struct hwt_segment_cache *cache;
	struct cached_segment *cached;
	uint64_t instructions;
	enum hwt_status status;
	struct hwt_error *err;
};

static uint64_t count_instructions(const struct hwt_segment_output *output, size_t span_count)
{
	struct hwt_event_reader reader = { .next = NULL };
	uint64_t instructions = 0;

	hwt_event_reader_start(
		&reader, hwt_cursor_over(output->data.bytes,
					 span_count ? output->spans.items[span_count - 1].end : 0));
	for (struct hwt_flow_event event; reader.next < reader.end;) {
		if (!hwt_event_read(&reader, &event) && event.kind == HWT_FLOW_RUN)
			instructions += event.run.insns;
	}
	return instructions;
}

static enum hwt_status add_chunk(struct filling *filling, const struct hwt_segment_output *output,
				 struct hwt_error *err)
{
	struct cached_segment *cached = filling->cached;
	struct hwt_cached_chunk *chunk = calloc(1, sizeof(*chunk));
	struct chunk_entry entry = { cached->span_count, filling->instructions, chunk };

	if (!chunk || !hwt_vec_push(&cached->chunks, entry)) {
		free(chunk);
		return hwt_no_memory(err);
	}
	if (!hwt_segment_output_copy(&chunk->output, output))
		return hwt_no_memory(err);
	add_resident(filling->cache, chunk);
	cached->span_count += output->spans.count;
	filling->instructions += count_instructions(output, output->spans.count);
	return make_room(filling->cache, err);
}

static void keep_chunk(struct hwt_segment_result *result)
{
	struct filling *filling = (struct filling *)result;
	struct hwt_segment_info *info = &filling->cache->infos.items[filling->cached->segment];

	if (result->output.opening_gap && info->continues_gap)
		hwt_segment_output_drop_opening_gap(&result->output);
	hwt_vec_each(span, &result->output.spans)
		span->times = info->latest = hwt_span_times_max(info->latest, span->times);
	if (result->output.spans.count && filling->status == HWT_OK)
		filling->status = add_chunk(filling, &result->output, filling->err);
	hwt_segment_output_clear(&result->output);
}

static void discard_chunk(struct hwt_segment_result *result)
{
	hwt_segment_output_clear(&result->output);
}

static enum hwt_status decode(struct hwt_segment_cache *cache, size_t segment,
			      struct hwt_segment_result *result, struct hwt_error *err)
{
	hwt_walker_set_sink(&cache->flow->workers->walker, cache->selection, &cache->ops,
			    &cache->writer);
	result->chunk_limit = CHUNK_LIMIT;
	return hwt_flow_decode_segment(cache->flow, 0, segment, result, err);
}

static enum hwt_status decode_and_keep(struct hwt_segment_cache *cache,
				       struct cached_segment *cached, struct hwt_error *err)
{
	struct hwt_segment_info *info = &cache->infos.items[cached->segment];

	if (!info->result && !(info->result = calloc(1, sizeof(*info->result))))
		return hwt_no_memory(err);

	struct filling filling = { *info->result, cache, cached, .err = err };
	drop_segment(cache, cached);
	info->latest = (struct hwt_span_times){ 0 };
	filling.result.take_chunk = keep_chunk;

	enum hwt_status status = decode(cache, cached->segment, &filling.result, err);
	if (status == HWT_OK)
		keep_chunk(&filling.result);
	free_output(&filling.result.output);
	*info->result = filling.result;
	return status == HWT_OK ? filling.status : status;
}

/* Whether the stream was in a gap, in that thread, when the segment began. */
static enum hwt_status follows_gap(struct hwt_segment_cache *cache, size_t segment, int tid,
				   bool *follows, struct hwt_error *err)
{
	struct hwt_segment_result result HWT_CLEANUP(
		hwt_segment_result_fini) = { .take_chunk = discard_chunk };

	while (result.closing.kind == HWT_NOTHING_YET &&
	       !hwt_plan_starts_stream(&cache->flow->plan, segment)) {
		const struct hwt_segment_result *known = cache->infos.items[--segment].result;

		if (known)
			result.closing = known->closing;
		else
			HWT_TRY(decode(cache, segment, &result, err));
	}
	*follows = hwt_gap_state_is_in_gap(result.closing, tid);
	return HWT_OK;
}

static enum hwt_status fill(struct hwt_segment_cache *cache, struct cached_segment *cached,
			    struct hwt_error *err)
{
	struct hwt_segment_info *info = &cache->infos.items[cached->segment];

	HWT_TRY(decode_and_keep(cache, cached, err));
	if (info->result->opening.kind == HWT_IN_GAP && !info->continues_gap) {
		HWT_TRY(follows_gap(cache, cached->segment, info->result->opening.tid,
				    &info->continues_gap, err));
		if (info->continues_gap)
			HWT_TRY(decode_and_keep(cache, cached, err));
	}
	info->has_events = cached->span_count;
	mark_known(cache, cached->segment);
	return HWT_OK;
}

/* ---- Looking up ---- */

static enum hwt_status obtain(struct hwt_segment_cache *cache, size_t segment,
			      struct cached_segment **found, struct hwt_error *err)
{
	struct hwt_cached_stream *stream =
		&cache->streams.items[hwt_plan_stream(&cache->flow->plan, segment)->index];
	struct cached_segment cached = { .segment = segment };
	size_t at = 0;

	while (at < stream->count && stream->segments[at].segment != segment)
		at++;
	if (at < stream->count) {
		cached = stream->segments[at];
	} else {
		if (at == HWT_CACHED_SEGMENTS_PER_STREAM)
			drop_segment(cache, &stream->segments[at = --stream->count]);

		enum hwt_status status = fill(cache, &cached, err);
		if (status != HWT_OK) {
			drop_segment(cache, &cached);
			return status;
		}
		stream->count++;
	}
	memmove(&stream->segments[1], &stream->segments[0], at * sizeof(cached));
	stream->segments[0] = cached;
	*found = &stream->segments[0];
	return HWT_OK;
}

enum hwt_status hwt_segment_cache_count(struct hwt_segment_cache *cache, size_t segment,
					size_t *span_count, struct hwt_error *err)
{
	const struct hwt_segment_info *info = &cache->infos.items[segment];
	struct cached_segment *cached = NULL;

	if (!info->is_known || info->has_events)
		HWT_TRY(obtain(cache, segment, &cached, err));
	*span_count = cached ? cached->span_count : 0;
	return HWT_OK;
}

static enum hwt_status find_chunk(struct hwt_segment_cache *cache, size_t segment, size_t number,
				  const struct chunk_entry **entry, struct hwt_error *err)
{
	struct cached_segment *cached;

	HWT_TRY(obtain(cache, segment, &cached, err));
	*entry = &cached->chunks.items[hwt_vec_rank(&cached->chunks, first_span, number) - 1];
	return load_chunk(cache, (*entry)->chunk, err);
}

enum hwt_status hwt_segment_cache_span(struct hwt_segment_cache *cache, size_t segment,
				       size_t number, struct hwt_cached_span *span,
				       struct hwt_error *err)
{
	const struct chunk_entry *entry;

	HWT_TRY(find_chunk(cache, segment, number, &entry, err));

	const struct hwt_segment_output *output = &entry->chunk->output;
	const struct hwt_output_span *found = &output->spans.items[number - entry->first_span];
	size_t start = number > entry->first_span ? found[-1].end : 0;

	span->times = found->times;
	span->bytes = hwt_cursor_over(output->data.bytes + start, found->end - start);
	return HWT_OK;
}

enum hwt_status hwt_segment_cache_instructions(struct hwt_segment_cache *cache, size_t segment,
					       size_t number, uint64_t *instructions,
					       struct hwt_error *err)
{
	const struct chunk_entry *entry;

	HWT_TRY(find_chunk(cache, segment, number, &entry, err));
	*instructions = entry->instructions_before +
			count_instructions(&entry->chunk->output, number - entry->first_span);
	return HWT_OK;
}

/* ---- All segments at once ---- */

enum hwt_status hwt_segment_cache_scan(struct hwt_segment_cache *cache, struct hwt_error *err)
{
	struct hwt_flow *flow = cache->flow;
	const struct hwt_sink_ops ops = hwt_event_dropper_ops(&cache->ops);
	struct hwt_segment_list all HWT_CLEANUP(hwt_segment_list_fini) = { 0 };
	struct hwt_collector collector HWT_CLEANUP(
		hwt_collector_fini) = { flow, .summary = &flow->summary };
	struct hwt_merge merge HWT_CLEANUP(hwt_merge_fini) = { 0 };

	if (cache->is_scanned)
		return HWT_OK;
	HWT_TRY(hwt_plan_list(&flow->plan, &all, err));
	HWT_TRY(hwt_collector_start(&collector, all.items, all.count, err));

	const struct hwt_merge_setup setup = { .pool = { flow, all.items, all.count, false },
					       .selection = cache->selection,
					       .ops = &ops,
					       .collector = &collector };
	HWT_TRY(hwt_merge_init(&merge, &setup, err));
	for (const struct hwt_output_span *span;;) {
		HWT_TRY(hwt_merge_peek(&merge, &span, err));
		if (!span)
			break;

		struct hwt_merge_output output = hwt_merge_take(&merge, UINT64_MAX);
		struct hwt_segment_info *info = &cache->infos.items[output.segment];

		info->has_events = true;
		for (size_t i = 0; i < output.span_count; i++)
			info->latest = hwt_span_times_max(info->latest, output.spans[i].times);
	}
	for (size_t i = 0; i < all.count; i++)
		mark_known(cache, i);
	cache->is_scanned = true;
	return hwt_collector_finish(&collector, err);
}

enum hwt_status hwt_segment_cache_summarize(struct hwt_segment_cache *cache, struct hwt_error *err)
{
	struct hwt_flow *flow = cache->flow;
	struct hwt_collector collector HWT_CLEANUP(
		hwt_collector_fini) = { flow, .summary = &flow->summary };

	if (cache->is_scanned)
		return HWT_OK;
	HWT_TRY(hwt_collector_start(&collector, NULL, 0, err));
	for (size_t i = 0; i < flow->plan.segments.count; i++) {
		if (!cache->infos.items[i].result)
			continue;
		hwt_collector_begin(&collector, i);
		HWT_TRY(hwt_collector_add(&collector, i, cache->infos.items[i].result, err));
	}
	return hwt_collector_finish(&collector, err);
}
