/* Says in words how far the times of calls can be trusted. */
#pragma once

#include "flow/stacks/resolution.h"

void hwt_describe_resolution(struct hwt_buffer *out, const struct hwt_resolution *resolution);
