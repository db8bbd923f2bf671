#include "flow/merge.h"

static bool is_before(const struct hwt_merge_head *a, const struct hwt_merge_head *b)
{
	uint64_t x = a->job->result->pieces.items[a->piece].order,
		 y = b->job->result->pieces.items[b->piece].order;

	return x != y ? x < y : a->lane < b->lane;
}

/* The earlier of the two below `parent` in the heap, or NULL. */
static struct hwt_merge_head *earlier_child(const struct hwt_merge *merge, size_t parent)
{
	size_t left = 2 * parent + 1;
	struct hwt_merge_head *heap = merge->heap.items;

	if (left >= merge->heap.count)
		return NULL;
	return left + 1 < merge->heap.count && is_before(&heap[left + 1], &heap[left])
		       ? &heap[left + 1]
		       : &heap[left];
}

static void sift_down(struct hwt_merge *merge, size_t at)
{
	struct hwt_merge_head *heap = merge->heap.items;

	for (struct hwt_merge_head *child;
	     (child = earlier_child(merge, at)) && is_before(child, &heap[at]);
	     at = (size_t)(child - heap)) {
		struct hwt_merge_head parent = heap[at];

		heap[at] = *child;
		*child = parent;
	}
}

/* Takes jobs until one has output left, or the stream ends. */
static enum hwt_status refill(struct hwt_merge *merge, struct hwt_merge_head *head,
			      struct hwt_error *err)
{
	while (!head->job || head->piece == head->job->result->pieces.count) {
		struct hwt_job *job;

		HWT_TRY(hwt_pool_take(merge->pool, head->lane, &job, err));
		head->job = job;
		if (!job)
			break;
		if (merge->accept)
			HWT_TRY(merge->accept(merge->context, job, err));
		head->piece = job->cut->continues_gap && job->result->opening_gap_printed;
	}
	return HWT_OK;
}

enum hwt_status hwt_merge_start(struct hwt_merge *merge, struct hwt_lane *lanes, size_t lane_count,
				struct hwt_error *err)
{
	for (size_t i = 0; i < lane_count; i++) {
		struct hwt_merge_head head = { .lane = &lanes[i] };

		HWT_TRY(refill(merge, &head, err));
		if (head.job)
			HWT_TRY(hwt_vec_add(&merge->heap, head, err));
	}
	for (size_t i = merge->heap.count / 2; i--;)
		sift_down(merge, i);
	return HWT_OK;
}

void hwt_merge_fini(struct hwt_merge *merge)
{
	hwt_vec_fini(&merge->heap);
}

enum hwt_status hwt_merge_peek(struct hwt_merge *merge, const struct hwt_piece **piece,
			       struct hwt_error *err)
{
	struct hwt_merge_head *head = merge->heap.items;

	if (merge->has_taken) {
		HWT_TRY(refill(merge, head, err));
		if (!head->job)
			*head = merge->heap.items[--merge->heap.count];
		sift_down(merge, 0);
		merge->has_taken = false;
	}
	*piece = merge->heap.count ? &head->job->result->pieces.items[head->piece] : NULL;
	return HWT_OK;
}

struct hwt_cursor hwt_merge_take(struct hwt_merge *merge, uint64_t last_stamp,
				 const struct hwt_cut **cut)
{
	struct hwt_merge_head *head = merge->heap.items;
	const struct hwt_merge_head *rival = earlier_child(merge, 0);
	const struct hwt_segment_result *result = head->job->result;
	const struct hwt_piece *pieces = result->pieces.items;
	size_t start = head->piece ? pieces[head->piece - 1].end : 0;

	do
		head->piece++;
	while (head->piece < result->pieces.count && pieces[head->piece].stamp <= last_stamp &&
	       (!rival || is_before(head, rival)));
	merge->has_taken = true;
	*cut = head->job->cut;
	return hwt_cursor_over(result->output.bytes + start, pieces[head->piece - 1].end - start);
}
