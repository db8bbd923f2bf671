/* Makes a survey, in a pass on all workers that sums up calls as an aggregator's does. */
#pragma once

#include "flow/survey/survey.h"

/* Also makes the flow's summary. Call it again only if `fault_address` has changed. */
enum hwt_status hwt_survey_make(struct hwt_survey *survey, struct hwt_error *err);

/* Makes another pass, in which the stacks of this slice are kept from `instruction` on. */
enum hwt_status hwt_survey_refocus(struct hwt_survey *survey, const struct hwt_slice *slice,
				   uint64_t instruction, struct hwt_error *err);
