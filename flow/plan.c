#include "flow/plan.h"

#include "base/workers.h"
#include "decoders/cs-etm/cs_etm.h"
#include "decoders/intel-pt/intel_pt.h"
#include "flow/attribute.h"

#define SEARCH_STEP HWT_KIB(4)
#define LONGEST_OVERLAP HWT_KIB(16)

/* What the threads share, each of which cuts whole shares. */
struct cutting {
	struct hwt_plan *plan;
	const struct hwt_file *file;
	uint64_t segment_size;
	pthread_mutex_t lock; /* for the plan's cuts */
};

struct cutter {
	const struct hwt_plan *plan;
	const struct hwt_chunk *share;
	struct hwt_window window;
};

static void cutter_fini(struct cutter *cutter)
{
	hwt_window_fini(&cutter->window);
}

/* Moves `*position` to the next sync point, or to the end of the share. */
static enum hwt_status find_sync(struct cutter *cutter, uint64_t *position, struct hwt_error *err)
{
	const uint64_t margin = 2 * (uint64_t)HWT_LONGEST_SYNC;

	for (; *position < cutter->share->size; *position += SEARCH_STEP) {
		struct hwt_cursor view;

		HWT_TRY(hwt_window_view(&cutter->window, *position, SEARCH_STEP + margin, &view,
					err));

		size_t distance = cutter->plan->protocol->find_sync(view);
		if (distance < hwt_min(SEARCH_STEP, hwt_cursor_left(&view))) {
			*position += distance;
			return HWT_OK;
		}
	}
	*position = cutter->share->size;
	return HWT_OK;
}

/* Ends `cut` at the first sync point from `from` on where that is possible, or else at the end. */
static enum hwt_status find_end(struct cutter *cutter, struct hwt_cut *cut, uint64_t from,
				struct hwt_error *err)
{
	for (;; from += HWT_LONGEST_SYNC) {
		struct hwt_cursor view;

		HWT_TRY(find_sync(cutter, &from, err));
		cut->own_size = from - cut->position;
		if (from == cutter->share->size)
			return HWT_OK;
		HWT_TRY(hwt_window_view(&cutter->window, from, LONGEST_OVERLAP, &view, err));
		cut->overlap =
			(uint32_t)cutter->plan->protocol->overlap(view, cutter->share->stream);
		if (cut->overlap)
			return HWT_OK;
	}
}

static bool add_cut(struct cutting *cutting, const struct hwt_cut *cut)
{
	pthread_mutex_lock(&cutting->lock);

	bool is_added = hwt_vec_push(&cutting->plan->cuts, *cut);
	pthread_mutex_unlock(&cutting->lock);
	return is_added;
}

static enum hwt_status cut_share(void *shared, size_t index, struct hwt_error *err)
{
	struct cutting *cutting = shared;
	const struct hwt_chunk *share = &cutting->plan->streams.shares.items[index];
	struct cutter cutter HWT_CLEANUP(cutter_fini) = { .plan = cutting->plan, .share = share };
	uint64_t segment_size = cutting->segment_size;

	/*
	 * Finding a cut among frames means unpacking all before it, which a short rest
	 * is not worth.
	 */
	uint64_t stride = segment_size && share->size >= 2 * segment_size
				  ? hwt_max(segment_size, HWT_LONGEST_SYNC)
				  : share->size;
	struct hwt_cut cut = { .share = share };

	hwt_window_seek(&cutter.window, cutting->file, share->fragment, share->stream->trace_id,
			cut.bookmark);
	for (;;) {
		HWT_TRY(find_end(&cutter, &cut, cut.position + stride, err));
		if (!add_cut(cutting, &cut))
			return hwt_no_memory(err);
		if (!cut.overlap)
			return HWT_OK;

		uint64_t next = cut.position + cut.own_size;
		cut = (struct hwt_cut){ .share = share,
					.bookmark = hwt_window_bookmark(&cutter.window, next),
					.position = next };
	}
}

static int by_stream(const void *a, const void *b)
{
	const struct hwt_cut *x = a, *y = b;

	if (x->share->stream != y->share->stream)
		return hwt_compare(x->share->stream->index, y->share->stream->index);
	return x->share != y->share ? hwt_compare(x->share, y->share)
				    : hwt_compare(x->position, y->position);
}

enum hwt_status hwt_plan_make(struct hwt_plan *plan, struct hwt_recording *recording,
			      uint64_t segment_size, unsigned jobs, struct hwt_error *err)
{
	struct cutting cutting = { plan, &recording->perf.file, segment_size,
				   PTHREAD_MUTEX_INITIALIZER };

	plan->protocol = recording->metadata.protocol == HWT_PROTOCOL_INTEL_PT ? &hwt_intel_pt_ops
									       : &hwt_cs_etm_ops;
	HWT_TRY(hwt_streams_find(&plan->streams, recording, jobs, err));
	HWT_TRY(hwt_parallel_for(plan->streams.shares.count, jobs, cut_share, &cutting, err));
	hwt_vec_sort(&plan->cuts, by_stream);
	hwt_vec_each(cut, &plan->cuts)
		plan->longest_segment = hwt_max(plan->longest_segment, cut->own_size);
	return hwt_attribute_cuts(plan->cuts.items, plan->cuts.count, &plan->streams, recording,
				  jobs, &plan->attributions, err);
}

void hwt_plan_fini(struct hwt_plan *plan)
{
	for (size_t i = 0; plan->attributions && i < plan->streams.shares.count; i++)
		hwt_vec_fini(&plan->attributions[i].list);
	free(plan->attributions);
	hwt_streams_fini(&plan->streams);
	hwt_vec_fini(&plan->cuts);
}

enum hwt_status hwt_plan_list(const struct hwt_plan *plan, struct hwt_segment_list *list,
			      struct hwt_error *err)
{
	for (size_t i = 0; i < plan->cuts.count; i++)
		HWT_TRY(hwt_vec_add(list, i, err));
	return HWT_OK;
}

void hwt_segment_list_fini(struct hwt_segment_list *list)
{
	hwt_vec_fini(list);
}
