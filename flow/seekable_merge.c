#include "flow/seekable_merge.h"

/* A span number that stands for a segment's end, which is not known until it has been decoded. */
#define SEGMENT_END SIZE_MAX

struct hwt_stream_position {
	size_t first_segment, last_segment;
	struct hwt_span_ref
		at; /* it stands just before this span, which may be one past the last */

	/* By direction. These times are only the greatest within the segment. */
	struct hwt_adjacent_span adjacent[2];
	bool has_looked[2];
};

enum hwt_status hwt_seekable_merge_init(struct hwt_seekable_merge *merge, struct hwt_error *err)
{
	const struct hwt_plan *plan = &merge->cache.flow->plan;

	HWT_TRY(hwt_segment_cache_init(&merge->cache, err));
	for (size_t i = 0; i < plan->segments.count; i++) {
		if (hwt_plan_starts_stream(plan, i))
			HWT_TRY(hwt_vec_add(&merge->streams,
					    (struct hwt_stream_position){ .first_segment = i },
					    err));
		merge->streams.items[merge->streams.count - 1].last_segment = i;
	}
	hwt_seekable_merge_seek_edge(merge, HWT_BACKWARD);
	return HWT_OK;
}

void hwt_seekable_merge_fini(struct hwt_seekable_merge *merge)
{
	hwt_segment_cache_fini(&merge->cache);
	hwt_vec_fini(&merge->streams);
}

static struct hwt_stream_position *stream_of(const struct hwt_seekable_merge *merge, size_t segment)
{
	return &merge->streams.items[hwt_vec_rank(&merge->streams, first_segment, segment) - 1];
}

static void move_to(struct hwt_stream_position *stream, struct hwt_span_ref at)
{
	stream->at = at;
	stream->has_looked[HWT_BACKWARD] = stream->has_looked[HWT_FORWARD] = false;
}

static struct hwt_span_times times_in_stream(const struct hwt_seekable_merge *merge, size_t segment,
					     struct hwt_span_times in_segment)
{
	return hwt_span_times_max(merge->cache.infos.items[segment].latest_before, in_segment);
}

/* ---- Stepping ---- */

/* Finds a stream's next span in one direction, passing over segments that have none. */
static enum hwt_status look(struct hwt_segment_cache *cache, struct hwt_stream_position *stream,
			    enum hwt_direction direction, struct hwt_error *err)
{
	struct hwt_adjacent_span *adjacent = &stream->adjacent[direction];
	struct hwt_span_ref at = stream->at;
	bool is_forward = direction == HWT_FORWARD;
	struct hwt_cached_span span = { .times = { 0 } };

	for (size_t count;;) {
		HWT_TRY(hwt_segment_cache_count(cache, at.segment, &count, err));
		at.number = hwt_min(at.number, count);
		adjacent->exists = at.number != (is_forward ? count : 0);
		if (adjacent->exists ||
		    at.segment == (is_forward ? stream->last_segment : stream->first_segment))
			break;
		at = is_forward ? (struct hwt_span_ref){ at.segment + 1, 0 }
				: (struct hwt_span_ref){ at.segment - 1, SEGMENT_END };
	}
	adjacent->ref = (struct hwt_span_ref){ at.segment, at.number - !is_forward };
	if (adjacent->exists)
		HWT_TRY(hwt_segment_cache_span(cache, at.segment, adjacent->ref.number, &span,
					       err));
	adjacent->times = span.times;
	stream->has_looked[direction] = true;
	return HWT_OK;
}

enum hwt_status hwt_seekable_merge_peek(struct hwt_seekable_merge *merge,
					enum hwt_direction direction,
					struct hwt_adjacent_span *span, struct hwt_error *err)
{
	struct hwt_span_times greatest = { 0 };

	*span = (struct hwt_adjacent_span){ .exists = false };
	hwt_vec_each(stream, &merge->streams) {
		if (!stream->has_looked[direction])
			HWT_TRY(look(&merge->cache, stream, direction, err));

		struct hwt_adjacent_span own = stream->adjacent[direction];
		if (!own.exists)
			continue;
		own.times = times_in_stream(merge, own.ref.segment, own.times);
		greatest = hwt_span_times_max(greatest, own.times);

		/* In a tie the lower stream is earlier. */
		if (!span->exists ||
		    (own.times.order < span->times.order) == (direction == HWT_FORWARD))
			*span = own;
	}
	if (direction == HWT_BACKWARD)
		span->times = greatest;
	return HWT_OK;
}

void hwt_seekable_merge_step(struct hwt_seekable_merge *merge, enum hwt_direction direction,
			     struct hwt_span_ref ref)
{
	struct hwt_stream_position *stream = stream_of(merge, ref.segment);
	bool has_looked = stream->has_looked[direction];

	move_to(stream,
		(struct hwt_span_ref){ ref.segment, ref.number + (direction == HWT_FORWARD) });
	stream->adjacent[!direction] = stream->adjacent[direction];
	stream->has_looked[!direction] = has_looked;
}

/* ---- Seeking ---- */

void hwt_seekable_merge_seek_edge(struct hwt_seekable_merge *merge, enum hwt_direction direction)
{
	hwt_vec_each(stream, &merge->streams)
		move_to(stream, direction == HWT_FORWARD
					? (struct hwt_span_ref){ stream->last_segment, SEGMENT_END }
					: (struct hwt_span_ref){ stream->first_segment, 0 });
}

/* Which spans a search passes over. Times only grow along a stream, so these come first. */
struct search {
	enum {
		BEFORE_TIME,
		BEFORE_ORDER,
		UP_TO_ORDER
	} passes;
	uint64_t value;
};

static bool passes(struct search search, struct hwt_span_times times)
{
	return search.passes == BEFORE_TIME    ? times.time < search.value
	       : search.passes == BEFORE_ORDER ? times.order < search.value
					       : times.order <= search.value;
}

/* The first segment with a span that the search does not pass, or else the stream's last. */
static size_t find_segment(const struct hwt_seekable_merge *merge,
			   const struct hwt_stream_position *stream, struct search search)
{
	size_t low = stream->first_segment, high = stream->last_segment;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (passes(search,
			   times_in_stream(merge, middle, merge->cache.infos.items[middle].latest)))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static enum hwt_status seek_stream(struct hwt_seekable_merge *merge,
				   struct hwt_stream_position *stream, struct search search,
				   struct hwt_error *err)
{
	size_t segment = find_segment(merge, stream, search), low = 0, high;

	HWT_TRY(hwt_segment_cache_count(&merge->cache, segment, &high, err));
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct hwt_cached_span span;

		HWT_TRY(hwt_segment_cache_span(&merge->cache, segment, middle, &span, err));
		if (passes(search, times_in_stream(merge, segment, span.times)))
			low = middle + 1;
		else
			high = middle;
	}
	move_to(stream, (struct hwt_span_ref){ segment, low });
	return HWT_OK;
}

enum hwt_status hwt_seekable_merge_seek(struct hwt_seekable_merge *merge, struct hwt_span_ref ref,
					struct hwt_error *err)
{
	struct hwt_stream_position *own = stream_of(merge, ref.segment);
	struct hwt_cached_span span;

	HWT_TRY(hwt_segment_cache_scan(&merge->cache, err));
	HWT_TRY(hwt_segment_cache_span(&merge->cache, ref.segment, ref.number, &span, err));

	uint64_t order = times_in_stream(merge, ref.segment, span.times).order;
	hwt_vec_each(stream, &merge->streams) {
		const struct search search = { stream < own ? UP_TO_ORDER : BEFORE_ORDER, order };

		if (stream != own)
			HWT_TRY(seek_stream(merge, stream, search, err));
	}
	move_to(own, ref);
	return HWT_OK;
}

enum hwt_status hwt_seekable_merge_seek_time(struct hwt_seekable_merge *merge, uint64_t time,
					     struct hwt_error *err)
{
	struct hwt_adjacent_span first;

	HWT_TRY(hwt_segment_cache_scan(&merge->cache, err));
	hwt_vec_each(stream, &merge->streams)
		HWT_TRY(seek_stream(merge, stream, (struct search){ BEFORE_TIME, time }, err));

	/* Streams are not always merged by their times, so others may still have earlier spans. */
	HWT_TRY(hwt_seekable_merge_peek(merge, HWT_FORWARD, &first, err));
	return first.exists ? hwt_seekable_merge_seek(merge, first.ref, err) : HWT_OK;
}
