#include "flow/stacks/resolution.h"

struct hwt_resolution hwt_resolution_of(const struct hwt_recording *recording)
{
	const struct hwt_timebase *timebase = &recording->metadata.timebase;

	return (struct hwt_resolution){
		.has_times = timebase->trace_has_ticks,
		.knows_switches = recording->history.off_cpu.are_known && timebase->conv.valid,
	};
}

bool hwt_stacks_depend_on_times(const struct hwt_recording *recording)
{
	const struct hwt_history *history = &recording->history;

	if (history->timelines.count != 1 || history->guest.is_present || recording->has_aux_action)
		return true;
	hwt_vec_each(entry, &history->switches) {
		if (entry->cpu != HWT_NONE &&
		    !hwt_idset_admits(&recording->traced_cpus, entry->cpu))
			return true;
	}
	return false;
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
