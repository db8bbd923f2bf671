#include "flow/merge.h"

/* A lane, and how far its current output has been written. */
struct head {
	struct hwt_lane *lane;
	const struct hwt_segment_result *result; /* NULL once the lane is finished */
	size_t piece;
};

struct merge {
	struct hwt_pool *pool;
	const struct hwt_merge_hooks *hooks;
	HWT_VEC(struct head) heap; /* earliest first */
};

static void merge_fini(struct merge *merge)
{
	hwt_vec_fini(&merge->heap);
}

static bool is_before(const struct head *a, const struct head *b)
{
	uint64_t x = a->result->pieces.items[a->piece].order,
		 y = b->result->pieces.items[b->piece].order;

	return x != y ? x < y : a->lane < b->lane;
}

/* The earlier of the two below `parent` in the heap, or NULL. */
static struct head *earlier_child(const struct merge *merge, size_t parent)
{
	size_t left = 2 * parent + 1;
	struct head *heap = merge->heap.items;

	if (left >= merge->heap.count)
		return NULL;
	return left + 1 < merge->heap.count && is_before(&heap[left + 1], &heap[left])
		       ? &heap[left + 1]
		       : &heap[left];
}

static void sift_down(struct merge *merge, size_t at)
{
	struct head *heap = merge->heap.items;

	for (struct head *child; (child = earlier_child(merge, at)) && is_before(child, &heap[at]);
	     at = (size_t)(child - heap)) {
		struct head parent = heap[at];

		heap[at] = *child;
		*child = parent;
	}
}

/* Takes jobs until one has output left to write, or the lane ends. */
static enum hwt_status refill(struct merge *merge, struct head *head, struct hwt_error *err)
{
	while (!head->result || head->piece == head->result->pieces.count) {
		struct hwt_job *job;

		HWT_TRY(hwt_pool_take(merge->pool, head->lane, &job, err));
		if (!job) {
			head->result = NULL;
			break;
		}
		if (merge->hooks->accept)
			HWT_TRY(merge->hooks->accept(merge->hooks->context, job, err));
		head->result = job->result;
		head->piece = job->cut->continues_gap && job->result->opening_gap_printed;
	}
	return HWT_OK;
}

/* Writes the earliest lane's pieces for as long as no other lane is earlier. */
static enum hwt_status write_earliest(struct merge *merge, struct hwt_error *err)
{
	struct head *head = merge->heap.items;
	const struct head *rival = earlier_child(merge, 0);
	const struct hwt_piece *pieces = head->result->pieces.items;
	size_t start = head->piece ? pieces[head->piece - 1].end : 0;
	uint64_t stamp = pieces[head->piece].stamp;

	do
		head->piece++;
	while (head->piece < head->result->pieces.count && !merge->hooks->write_each_piece &&
	       (!rival || is_before(head, rival)));

	return merge->hooks->write(merge->hooks->context, stamp, head->result->output.bytes + start,
				   pieces[head->piece - 1].end - start, err);
}

enum hwt_status hwt_merge(struct hwt_pool *pool, struct hwt_lane *lanes, size_t lane_count,
			  const struct hwt_merge_hooks *hooks, struct hwt_error *err)
{
	struct merge merge HWT_CLEANUP(merge_fini) = { .pool = pool, .hooks = hooks };

	for (size_t i = 0; i < lane_count; i++) {
		struct head head = { .lane = &lanes[i] };

		HWT_TRY(refill(&merge, &head, err));
		if (head.result)
			HWT_TRY(hwt_vec_add(&merge.heap, head, err));
	}
	for (size_t i = merge.heap.count / 2; i--;)
		sift_down(&merge, i);

	while (merge.heap.count) {
		HWT_TRY(write_earliest(&merge, err));
		HWT_TRY(refill(&merge, merge.heap.items, err));
		if (!merge.heap.items->result)
			*merge.heap.items = merge.heap.items[--merge.heap.count];
		sift_down(&merge, 0);
	}
	return HWT_OK;
}
