#include "decoders/segment.h"

void hwt_segment_result_clear(struct hwt_segment_result *result)
{
	result->output.size = result->pieces.count = result->gaps.count = result->threads.count = 0;
	result->totals = (struct hwt_totals){ 0 };
	result->opening = result->closing = (struct hwt_gap_state){ .kind = HWT_NOTHING_YET };
	result->opening_gap_printed = result->has_first_range = false;
	result->first_time = UINT64_MAX;
}

void hwt_segment_result_fini(struct hwt_segment_result *result)
{
	hwt_buffer_fini(&result->output);
	hwt_vec_fini(&result->pieces);
	hwt_vec_fini(&result->gaps);
	hwt_vec_fini(&result->threads);
}
