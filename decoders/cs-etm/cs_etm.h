/* Arm CoreSight ETMv4 and ETE: bytes in, flow events out. */
#pragma once

#include "decoders/segment.h"

extern const struct hwt_protocol_ops hwt_cs_etm_ops;
