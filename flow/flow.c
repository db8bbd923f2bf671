#include "flow/flow.h"

#include "decoders/intel-pt/intel_pt.h"
#include "input/decodable.h"

static enum hwt_status make_workers(struct hwt_flow *flow, struct hwt_error *err)
{
	uint64_t affordable = HWT_BUDGET_TRACE / hwt_max(flow->plan.longest_segment, 1);

	flow->options.jobs = (unsigned)hwt_max(hwt_min(flow->options.jobs, affordable), 1);
	flow->limit = hwt_worker_limit_initial();
	flow->workers = calloc(flow->options.jobs, sizeof(*flow->workers));
	if (!flow->workers)
		return hwt_no_memory(err);
	for (unsigned i = 0; i < flow->options.jobs; i++)
		hwt_walker_init(&flow->workers[i].walker, &flow->recording->history,
				&flow->recording->metadata, HWT_BUDGET_GRAPH,
				hwt_flow_worker_memory(flow) / 2);
	return HWT_OK;
}

enum hwt_status hwt_flow_init(struct hwt_flow *flow, struct hwt_recording *recording,
			      const struct hwt_flow_options *options, struct hwt_error *err)
{
	flow->recording = recording;
	flow->options = *options;
	if (recording->metadata.protocol || !options->wants_samples || !recording->samples)
		HWT_TRY(hwt_recording_check_decodable(recording, !options->wants_only_hw_events,
						      err));
	if (options->engine == HWT_ENGINE_REFERENCE &&
	    recording->metadata.protocol == HWT_PROTOCOL_INTEL_PT && !hwt_intel_pt_has_library())
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"this hwtrace was built without libipt, so it has no reference "
				"engine for Intel PT");
	flow->options.jobs = (unsigned)hwt_min(options->jobs, HWT_MOST_WORKERS);
	if (!options->segment_size || options->segment_size > HWT_LARGEST_SEGMENT_SIZE)
		flow->options.segment_size = HWT_LARGEST_SEGMENT_SIZE;
	HWT_TRY(hwt_plan_make(&flow->plan, recording, flow->options.segment_size, options->shard,
			      flow->options.jobs, err));
	return make_workers(flow, err);
}

void hwt_flow_fini(struct hwt_flow *flow)
{
	for (unsigned i = 0; flow->workers && i < flow->options.jobs; i++) {
		hwt_walker_fini(&flow->workers[i].walker);
		hwt_window_fini(&flow->workers[i].window);
	}
	free(flow->workers);
	hwt_summary_fini(&flow->summary);
	hwt_index_fini(&flow->index);
	hwt_instruction_range_fini(&flow->options.selection.instructions);
	hwt_plan_fini(&flow->plan);
}

enum hwt_status hwt_flow_decode_segment(struct hwt_flow *flow, unsigned worker, size_t segment,
					struct hwt_segment_result *result, struct hwt_error *err)
{
	struct hwt_segment loaded;

	HWT_TRY(hwt_planned_segment_load(&flow->plan.segments.items[segment],
					 &flow->recording->perf.file, &flow->workers[worker].window,
					 &loaded, err));
	loaded.number = segment;
	HWT_TRY(hwt_walker_decode(&flow->workers[worker].walker, flow->plan.protocol, &loaded,
				  flow->options.engine, result, err));
	return hwt_images_check(&flow->recording->history.images, err);
}
