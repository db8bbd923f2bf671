/*
 * Checks that a recording has trace to decode. If not, it explains why; if so, it notes what will
 * limit the result.
 */
#pragma once

#include "input/recording.h"

/* With `needs_flow`, trace that has no branches, such as only PTWRITE packets, also fails. */
enum hwt_status hwt_recording_check_decodable(struct hwt_recording *recording, bool needs_flow,
					      struct hwt_error *err);
