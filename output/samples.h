/* Makes an ordinary sample ready to print: its registers, and its stack as places in the code. */
#pragma once

#include "decoders/events.h"
#include "image/unwind.h"
#include "input/recording.h"

/* A zeroed one is ready, and keeps its memory from sample to sample. */
struct hwt_sample {
	const struct hwt_perf_event *event;
	uint64_t period, registers_abi;
	struct hwt_place ip, addr;
	struct hwt_user_state user;	  /* `set` is NULL if the architecture is unknown */
	HWT_VEC(struct hwt_place) frames; /* innermost first; none without a call graph */
	struct hwt_unwinder unwinder;
};

enum hwt_status hwt_sample_resolve(struct hwt_sample *sample, const struct hwt_recording *recording,
				   const struct hwt_record *record, struct hwt_view view,
				   struct hwt_error *err);
void hwt_sample_fini(struct hwt_sample *sample);

/* The name of a sampled register, which is "R" and its number if we know no better. */
const char *hwt_sample_register_name(const struct hwt_sample *sample, unsigned number,
				     char spare[static 8]);
