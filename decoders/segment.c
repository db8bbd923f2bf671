#include "decoders/segment.h"

void hwt_segment_output_clear(struct hwt_segment_output *output)
{
	output->data.size = output->spans.count = output->opening_gap = 0;
}

void hwt_segment_output_fini(struct hwt_segment_output *output)
{
	hwt_buffer_fini(&output->data);
	hwt_vec_fini(&output->spans);
}

void hwt_segment_output_drop_opening_gap(struct hwt_segment_output *output)
{
	struct hwt_output_span *spans = output->spans.items;
	size_t gap = output->opening_gap - 1;
	size_t start = gap ? spans[gap - 1].end : 0, size = spans[gap].end - start;

	output->data.size -= size;
	if (size)
		memmove(output->data.bytes + start, output->data.bytes + start + size,
			output->data.size - start);
	output->spans.count--;
	for (size_t i = gap; i < output->spans.count; i++) {
		spans[i] = spans[i + 1];
		spans[i].end -= size;
	}
	output->opening_gap = 0;
}

bool hwt_segment_output_copy(struct hwt_segment_output *copy,
			     const struct hwt_segment_output *output)
{
	copy->opening_gap = output->opening_gap;
	copy->opening_tid = output->opening_tid;
	if (!output->spans.count)
		return true;
	hwt_buffer_put(&copy->data, output->data.bytes, output->data.size);
	if (copy->data.failed || !hwt_vec_reserve(&copy->spans, output->spans.count))
		return false;
	copy->spans.count = output->spans.count;
	memcpy(copy->spans.items, output->spans.items,
	       copy->spans.count * sizeof(*copy->spans.items));
	return true;
}

void hwt_segment_result_clear(struct hwt_segment_result *result)
{
	hwt_segment_output_clear(&result->output);
	result->gaps.count = result->threads.count = result->departures.count = 0;
	result->totals = (struct hwt_totals){ 0 };
	result->opening = result->closing = (struct hwt_gap_state){ .kind = HWT_NOTHING_YET };
	result->has_first_range = false;
	result->first_time = UINT64_MAX;
}

void hwt_segment_result_fini(struct hwt_segment_result *result)
{
	hwt_segment_output_fini(&result->output);
	hwt_vec_fini(&result->gaps);
	hwt_vec_fini(&result->threads);
	hwt_vec_fini(&result->departures);
}

bool hwt_segment_result_add_gap(struct hwt_segment_result *result, const struct hwt_gap *gap)
{
	for (size_t i = result->gaps.count; i--;) {
		struct hwt_gap_total *total = &result->gaps.items[i];

		if (total->first.cause == gap->cause &&
		    hwt_gap_subject(&total->first) == hwt_gap_subject(gap)) {
			total->first.bytes += gap->bytes;
			total->opened += !gap->touches;
			return true;
		}
	}
	return hwt_vec_push(&result->gaps, (struct hwt_gap_total){ *gap, !gap->touches });
}
