/* The decoder for Intel Processor Trace: turns a segment of trace bytes into flow events. */
#pragma once

#include "decoders/segment.h"

extern const struct hwt_protocol_ops hwt_intel_pt_ops;

/* Whether this build has libipt, the reference engine. */
bool hwt_intel_pt_has_library(void);
