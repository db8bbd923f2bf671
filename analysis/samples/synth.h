/* Makes the samples that --itrace asks for, one by one and in order. */
#pragma once

#include "analysis/samples/itrace.h"
#include "analysis/samples/sample.h"
#include "flow/listen.h"

/* Where they go. What the functions get is valid only during the call. `moment` may be NULL. */
struct hwt_synth_outputs {
	void *context;
	enum hwt_status (*branch)(void *context, const struct hwt_origin *origin,
				  const struct hwt_branch *branch, struct hwt_error *err);
	enum hwt_status (*gap)(void *context, const struct hwt_origin *origin,
			       const struct hwt_gap *gap, struct hwt_error *err);

	/* `signal` is NULL for an instruction sample. */
	enum hwt_status (*sample)(void *context, const struct hwt_origin *origin,
				  const struct hwt_sample *sample,
				  const struct hwt_hw_event *hw_event, struct hwt_error *err);
	enum hwt_status (*sideband_event)(void *context, const struct hwt_origin *origin,
					  const struct hwt_sideband_event *sideband_event,
					  struct hwt_error *err);
};

enum hwt_status hwt_synthesize(struct hwt_flow *flow, const struct hwt_itrace *itrace,
			       const struct hwt_synth_outputs *outputs, struct hwt_error *err);
