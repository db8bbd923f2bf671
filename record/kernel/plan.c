#include "record/kernel/plan.h"

const struct hwt_trace_path *hwt_record_plan_path(const struct hwt_record_plan *plan, int cpu)
{
	hwt_vec_each(path, &plan->paths) {
		if (path->cpu == cpu || cpu == HWT_NONE)
			return path;
	}
	return NULL;
}

void hwt_record_plan_fini(struct hwt_record_plan *plan)
{
	hwt_vec_each(event, &plan->events)
		hwt_vec_fini(&event->ids);
	hwt_vec_each(event_plan, &plan->event_plans)
		hwt_idset_fini(&event_plan->cpus);
	hwt_vec_fini(&plan->events);
	hwt_vec_fini(&plan->event_plans);
	hwt_vec_fini(&plan->instances);
	hwt_vec_fini(&plan->rings);
	hwt_vec_fini(&plan->sinks);
	hwt_vec_fini(&plan->paths);
	hwt_metadata_fini(&plan->metadata);
	hwt_arena_fini(&plan->strings);
}
