#include "decoders/sink.h"

bool hwt_sink_end_span(struct hwt_worker_sink *sink)
{
	struct hwt_segment_output *output = &sink->result->output;
	const struct hwt_output_span *last = hwt_vec_last(&output->spans);
	struct hwt_output_span span = { { sink->order, sink->origin.time, sink->origin.stamp },
					output->data.size };
	bool is_wanted = span.end > (last ? last->end : 0) ||
			 (sink->had_event && sink->ops->keeps_empty_spans);

	sink->had_event = false;
	if (is_wanted)
		sink->out_of_memory |= !hwt_vec_push(&output->spans, span);
	return is_wanted;
}

void hwt_sink_end_chunk(struct hwt_worker_sink *sink)
{
	struct hwt_segment_result *result = sink->result;

	hwt_sink_end_span(sink);
	sink->out_of_memory |= result->output.data.failed;
	result->take_chunk(result);
	sink->origin.serial++;
}
