/* Reads from AUX records what was lost and why, and finds the remedy that suits the sink. */
#pragma once

#include "record/kernel/live.h"
#include "record/recorder.h"

/* Adds one AUX record of the ring to the statistics. May learn the real size of the ring's sink. */
void hwt_losses_count(struct hwt_record_result *result, struct hwt_live_ring *ring,
		      const struct hwt_record_plan *plan, const struct hwt_aux_record *aux);

/* At the end: writes the remedies, and warns of CPUs that were not traced. */
enum hwt_status hwt_losses_explain(struct hwt_recorder *recorder,
				   const struct hwt_record_plan *plan, const struct hwt_host *host,
				   struct hwt_error *err);
