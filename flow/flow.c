#include "flow/flow.h"

#include "decoders/intel-pt/intel_pt.h"
#include "flow/pass.h"
#include "input/decodable.h"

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
	HWT_TRY(hwt_plan_make(&flow->plan, recording, options->segment_size, options->jobs, err));

	flow->decoders = calloc(options->jobs, sizeof(*flow->decoders));
	if (!flow->decoders)
		return hwt_no_memory(err);
	for (unsigned i = 0; i < options->jobs; i++)
		hwt_walker_init(&flow->decoders[i].walker, &recording->history,
				&recording->metadata);
	return HWT_OK;
}

void hwt_flow_fini(struct hwt_flow *flow)
{
	for (unsigned i = 0; flow->decoders && i < flow->options.jobs; i++) {
		hwt_walker_fini(&flow->decoders[i].walker);
		hwt_window_fini(&flow->decoders[i].window);
	}
	free(flow->decoders);
	hwt_summary_fini(&flow->summary);
	hwt_plan_fini(&flow->plan);
}

enum hwt_status hwt_flow_run(struct hwt_flow *flow, const struct hwt_sink *sink,
			     struct hwt_error *err)
{
	const struct hwt_pass_options options = { sink->ops, sink->states, sink->state_size,
						  sink->sideband_event, sink->wants_absences };
	struct hwt_pass *pass HWT_CLEANUP(hwt_pass_destroy) = NULL;
	void *state =
		sink->states ? (char *)sink->states + flow->options.jobs * sink->state_size : NULL;

	HWT_TRY(hwt_pass_create(flow, &options, &pass, err));
	for (struct hwt_pass_item item;;) {
		HWT_TRY(hwt_pass_next(pass, &item, err));
		if (item.kind == HWT_PASS_END)
			return HWT_OK;
		if (item.kind == HWT_PASS_SIDEBAND_EVENT)
			HWT_TRY(sink->sideband_event(state, item.sideband_event, &item.origin,
						     sink->out ? &sink->out->pending : NULL, err));
		else if (sink->consume)
			HWT_TRY(sink->consume(state, item.output, err));
		else
			HWT_TRY(hwt_output_write(sink->out, item.output.at,
						 hwt_cursor_left(&item.output), err));
		if (sink->out)
			HWT_TRY(hwt_output_spill(sink->out, err));
	}
}
