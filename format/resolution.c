#include "format/resolution.h"

#include "base/numbers.h"

void hwt_describe_resolution(struct hwt_buffer *out, const struct hwt_resolution *resolution)
{
	uint64_t step = hwt_resolution_step(resolution);

	if (!resolution->has_times)
		hwt_buffer_text(out,
				"the trace has no timestamps, so instructions stand in for time");
	else if (!step)
		hwt_buffer_text(out, "the trace's clock never moved while code ran");
	else
		hwt_buffer_printf(out, "the time resolution is about %s", hwt_duration(step).text);
	if (resolution->has_times && !resolution->knows_switches)
		hwt_buffer_text(out,
				"; without switch records, time switched out counts as untraced");
}
