/* Intel Processor Trace: bytes in, flow events out. */
#pragma once

#include "decoders/segment.h"

extern const struct hwt_protocol_ops hwt_intel_pt_ops;

/* Whether this build has the reference engine. */
bool hwt_intel_pt_has_library(void);
