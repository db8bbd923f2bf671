#include "flow/stacks/resolution.h"

struct hwt_resolution hwt_resolution_of(const struct hwt_recording *recording)
{
	const struct hwt_timebase *timebase = &recording->metadata.timebase;

	return (struct hwt_resolution){
		.has_times = timebase->trace_has_ticks,
		.knows_switches = recording->history.off_cpu.are_known && timebase->conv.valid,
	};
}

void hwt_resolution_merge(struct hwt_resolution *sum, const struct hwt_resolution *more)
{
	for (size_t i = 0; i < HWT_COUNT(sum->by_size); i++) {
		sum->by_size[i].steps += more->by_size[i].steps;
		sum->by_size[i].span += more->by_size[i].span;
	}
}

uint64_t hwt_resolution_step(const struct hwt_resolution *resolution)
{
	uint64_t steps = 0, passed = 0;

	for (size_t i = 0; i < HWT_COUNT(resolution->by_size); i++)
		steps += resolution->by_size[i].steps;
	for (size_t i = 0; i < HWT_COUNT(resolution->by_size); i++) {
		passed += resolution->by_size[i].steps;
		if (2 * passed > steps)
			return resolution->by_size[i].span / resolution->by_size[i].steps;
	}
	return 0;
}
