/* Prints a profile, with the summary of the decode that made it. */
#pragma once

#include "output/profile.h"

/* `top` limits the functions listed. */
void hwt_report_text(const struct hwt_profile *profile, const struct hwt_flow *flow, size_t top,
		     struct hwt_buffer *out);
void hwt_report_json(const struct hwt_profile *profile, const struct hwt_flow *flow, size_t top,
		     struct hwt_buffer *out);
