#include "flow/merge.h"

/* A stream's current chunk, and how much of it has been taken. */
struct hwt_merge_head {
	size_t queue, segment;
	const struct hwt_segment_output *output; /* NULL once the stream is finished */
	size_t span;
};

static bool is_before(const struct hwt_merge_head *a, const struct hwt_merge_head *b)
{
	uint64_t x = a->output->spans.items[a->span].times.order,
		 y = b->output->spans.items[b->span].times.order;

	return x != y ? x < y : a->queue < b->queue;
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

static enum hwt_status accept_chunk(struct hwt_merge *merge, const struct hwt_pool_chunk *chunk,
				    struct hwt_error *err)
{
	struct hwt_collector *collector = merge->setup.collector;
	struct hwt_segment_output *output = chunk->output;

	if (collector && chunk->is_first)
		hwt_collector_begin(collector, chunk->segment);
	if (output->opening_gap &&
	    (collector ? hwt_collector_continues_gap(collector, chunk->segment, output->opening_tid)
		       : merge->setup.index->segments.items[chunk->segment].continues_gap))
		hwt_segment_output_drop_opening_gap(output);
	return collector && chunk->result
		       ? hwt_collector_add(collector, chunk->segment, chunk->result, err)
		       : HWT_OK;
}

/* Takes chunks until one has output left, or the stream ends. */
static enum hwt_status refill(struct hwt_merge *merge, struct hwt_merge_head *head,
			      struct hwt_error *err)
{
	while (!head->output || head->span == head->output->spans.count) {
		struct hwt_pool_chunk chunk;

		HWT_TRY(hwt_pool_take(merge->pool, head->queue, &chunk, err));
		*head = (struct hwt_merge_head){ head->queue, chunk.segment, chunk.output, 0 };
		if (!chunk.output)
			break;
		HWT_TRY(accept_chunk(merge, &chunk, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_merge_init(struct hwt_merge *merge, const struct hwt_merge_setup *setup,
			       struct hwt_error *err)
{
	struct hwt_flow *flow = setup->pool.flow;

	*merge = (struct hwt_merge){ .setup = *setup };
	for (unsigned i = 0; i < flow->options.jobs; i++)
		hwt_walker_set_sink(&flow->workers[i].walker, setup->selection, setup->ops,
				    setup->states ? (char *)setup->states + i * setup->state_size
						  : NULL);
	HWT_TRY(hwt_pool_create(&setup->pool, &merge->pool, err));
	for (size_t i = 0; i < hwt_pool_queue_count(merge->pool); i++) {
		struct hwt_merge_head head = { .queue = i };

		HWT_TRY(refill(merge, &head, err));
		if (head.output)
			HWT_TRY(hwt_vec_add(&merge->heap, head, err));
	}
	for (size_t i = merge->heap.count / 2; i--;)
		sift_down(merge, i);
	return HWT_OK;
}

void hwt_merge_fini(struct hwt_merge *merge)
{
	hwt_pool_destroy(&merge->pool);
	hwt_vec_fini(&merge->heap);
}

enum hwt_status hwt_merge_peek(struct hwt_merge *merge, const struct hwt_output_span **span,
			       struct hwt_error *err)
{
	struct hwt_merge_head *head = merge->heap.items;

	if (merge->has_taken) {
		HWT_TRY(refill(merge, head, err));
		if (!head->output)
			*head = merge->heap.items[--merge->heap.count];
		sift_down(merge, 0);
		merge->has_taken = false;
	}
	*span = merge->heap.count ? &head->output->spans.items[head->span] : NULL;
	if (!*span && merge->pool) {
		HWT_TRY(hwt_pool_finish(merge->pool, err));
		hwt_pool_destroy(&merge->pool);
	}
	return HWT_OK;
}

struct hwt_merge_output hwt_merge_take(struct hwt_merge *merge, uint64_t last_stamp)
{
	struct hwt_merge_head *head = merge->heap.items;
	const struct hwt_merge_head *rival = earlier_child(merge, 0);
	const struct hwt_output_span *spans = head->output->spans.items;
	struct hwt_cursor data = hwt_cursor_of(&head->output->data);
	size_t first = head->span, start = first ? spans[first - 1].end : 0;

	do
		head->span++;
	while (head->span < head->output->spans.count &&
	       spans[head->span].times.stamp <= last_stamp && (!rival || is_before(head, rival)));
	merge->has_taken = true;
	hwt_cursor_skip(&data, start);
	return (struct hwt_merge_output){ hwt_cursor_split(&data,
							   spans[head->span - 1].end - start),
					  head->segment, &spans[first], head->span - first };
}
