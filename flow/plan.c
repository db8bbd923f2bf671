#include "flow/plan.h"

#include "base/workers.h"
#include "decoders/cs-etm/cs_etm.h"
#include "decoders/intel-pt/intel_pt.h"
#include "flow/attribute.h"

#define SEARCH_STEP HWT_KIB(4)
#define LONGEST_OVERLAP HWT_KIB(16)

/* The state of all threads. Each splits whole chunks. */
struct planning {
	struct hwt_plan *plan;
	const struct hwt_file *file;
	uint64_t segment_size;
	pthread_mutex_t lock; /* for the plan's segments */
	struct hwt_shard_cuts cuts;
};

struct splitter {
	const struct hwt_plan *plan;
	const struct hwt_chunk *chunk;
	struct hwt_window window;
};

static void splitter_fini(struct splitter *splitter)
{
	hwt_window_fini(&splitter->window);
}

/* Formatted trace can be read only from a bookmark on, so this takes the last before `position`. */
static void skip_towards(struct splitter *splitter, uint64_t position)
{
	const struct hwt_chunk *chunk = splitter->chunk;
	struct hwt_window *window = &splitter->window;
	size_t rank = hwt_vec_rank(&chunk->bookmarks, position, position);

	if (rank && chunk->bookmarks.items[rank - 1].position > window->next.position)
		hwt_window_seek(window, window->file, chunk->fragment, chunk->stream->trace_id,
				chunk->bookmarks.items[rank - 1]);
}

/* Moves `*position` to the next sync point, or to the end of the chunk. */
static enum hwt_status find_sync(struct splitter *splitter, uint64_t *position,
				 struct hwt_error *err)
{
	const uint64_t margin = 2 * (uint64_t)HWT_LONGEST_SYNC;

	for (; *position < splitter->chunk->size; *position += SEARCH_STEP) {
		struct hwt_cursor view;

		skip_towards(splitter, *position);
		HWT_TRY(hwt_window_view(&splitter->window, *position, SEARCH_STEP + margin, &view,
					err));

		size_t distance = splitter->plan->protocol->find_sync(view);
		if (distance < hwt_min(SEARCH_STEP, hwt_cursor_left(&view))) {
			*position += distance;
			return HWT_OK;
		}
	}
	*position = splitter->chunk->size;
	return HWT_OK;
}

/*
 * Ends the segment at the first sync point from `from` on where that is possible, or else at the
 * end.
 */
static enum hwt_status find_end(struct splitter *splitter, struct hwt_planned_segment *planned,
				uint64_t from, struct hwt_error *err)
{
	for (;; from += HWT_LONGEST_SYNC) {
		struct hwt_cursor view;

		HWT_TRY(find_sync(splitter, &from, err));
		planned->own_size = from - planned->position;
		if (from == splitter->chunk->size)
			return HWT_OK;
		HWT_TRY(hwt_window_view(&splitter->window, from, LONGEST_OVERLAP, &view, err));
		planned->overlap =
			(uint32_t)splitter->plan->protocol->overlap(view, splitter->chunk->stream);
		if (planned->overlap)
			return HWT_OK;
	}
}

static bool add_segment(struct planning *planning, const struct hwt_planned_segment *planned)
{
	pthread_mutex_lock(&planning->lock);

	bool is_added = hwt_vec_push(&planning->plan->segments, *planned);
	pthread_mutex_unlock(&planning->lock);
	return is_added;
}

static enum hwt_status split_chunk(void *shared, size_t index, struct hwt_error *err)
{
	struct planning *planning = shared;
	const struct hwt_chunk *chunk = &planning->plan->streams.chunks.items[index];
	struct splitter splitter HWT_CLEANUP(splitter_fini) = { .plan = planning->plan,
								.chunk = chunk };
	uint64_t segment_size = planning->segment_size;

	/*
	 * Finding a sync point in CoreSight frames means unpacking them, so short chunks stay
	 * whole.
	 */
	uint64_t least_size = segment_size && chunk->size >= 2 * segment_size
				      ? hwt_max(segment_size, HWT_LONGEST_SYNC)
				      : chunk->size;
	struct hwt_planned_segment planned = { .chunk = chunk };

	hwt_window_seek(&splitter.window, planning->file, chunk->fragment, chunk->stream->trace_id,
			planned.bookmark);
	for (;;) {
		uint64_t cut = hwt_shard_next_cut(&planning->cuts, chunk, planned.position);

		HWT_TRY(find_end(&splitter, &planned, hwt_min(planned.position + least_size, cut),
				 err));
		if (!add_segment(planning, &planned))
			return hwt_no_memory(err);
		if (!planned.overlap)
			return HWT_OK;

		uint64_t next = planned.position + planned.own_size;
		planned = (struct hwt_planned_segment){ .chunk = chunk,
							.bookmark = hwt_window_bookmark(
								&splitter.window, next),
							.position = next };
	}
}

static int by_stream(const void *a, const void *b)
{
	const struct hwt_planned_segment *x = a, *y = b;

	if (x->chunk->stream != y->chunk->stream)
		return hwt_compare(x->chunk->stream->index, y->chunk->stream->index);
	return x->chunk != y->chunk ? hwt_compare(x->chunk, y->chunk)
				    : hwt_compare(x->position, y->position);
}

static size_t segments_before(const struct hwt_plan *plan, struct hwt_cut cut)
{
	const struct hwt_planned_segment at_cut = { cut.chunk, .position = cut.position };
	size_t count = 0;

	while (count < plan->segments.count &&
	       (!cut.chunk || by_stream(&plan->segments.items[count], &at_cut) < 0))
		count++;
	return count;
}

enum hwt_status hwt_plan_make(struct hwt_plan *plan, struct hwt_recording *recording,
			      uint64_t segment_size, struct hwt_shard shard, unsigned jobs,
			      struct hwt_error *err)
{
	struct planning planning = { plan, &recording->perf.file, segment_size,
				     .lock = PTHREAD_MUTEX_INITIALIZER };

	plan->protocol = recording->metadata.protocol == HWT_PROTOCOL_INTEL_PT ? &hwt_intel_pt_ops
									       : &hwt_cs_etm_ops;
	HWT_TRY(hwt_streams_find(&plan->streams, recording, jobs, err));
	HWT_TRY(hwt_shard_find_cuts(shard, &plan->streams, &planning.cuts, err));

	/* The file must be read at each cut, which for a long trace is worth sharing out. */
	HWT_TRY(hwt_parallel_for(plan->streams.chunks.count, jobs, split_chunk, &planning, err));
	hwt_vec_sort(&plan->segments, by_stream);

	/* Chunks that were lost have no bytes, and so may lie before the first shard's cut. */
	plan->shard_start = shard.index ? segments_before(plan, planning.cuts.start) : 0;
	plan->shard_end = segments_before(plan, planning.cuts.end);
	hwt_vec_each(planned, &plan->segments)
		plan->longest_segment = hwt_max(plan->longest_segment, planned->own_size);
	return hwt_attribute_segments(plan->segments.items, plan->segments.count, &plan->streams,
				      recording, jobs, &plan->attributions, err);
}

void hwt_plan_fini(struct hwt_plan *plan)
{
	for (size_t i = 0; plan->attributions && i < plan->streams.chunks.count; i++)
		hwt_vec_fini(&plan->attributions[i].list);
	free(plan->attributions);
	hwt_streams_fini(&plan->streams);
	hwt_vec_fini(&plan->segments);
}

static enum hwt_status list_segments(size_t start, size_t end, struct hwt_segment_list *list,
				     struct hwt_error *err)
{
	for (size_t i = start; i < end; i++)
		HWT_TRY(hwt_vec_add(list, i, err));
	return HWT_OK;
}

enum hwt_status hwt_plan_list(const struct hwt_plan *plan, struct hwt_segment_list *list,
			      struct hwt_error *err)
{
	return list_segments(0, plan->segments.count, list, err);
}

enum hwt_status hwt_plan_list_shard(const struct hwt_plan *plan, struct hwt_segment_list *list,
				    struct hwt_error *err)
{
	return list_segments(plan->shard_start, plan->shard_end, list, err);
}

void hwt_segment_list_fini(struct hwt_segment_list *list)
{
	hwt_vec_fini(list);
}
