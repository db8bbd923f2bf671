/* What the user can do about each kind of gap in a trace. It is here because it names flags. */
#pragma once

#include "flow/summary.h"

void cli_put_remedy(struct hwt_buffer *out, const struct hwt_gap *gap);
