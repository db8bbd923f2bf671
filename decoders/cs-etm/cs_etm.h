/*
 * The decoder for Arm CoreSight (ETMv3, PTM, ETMv4 and ETE): turns a segment of trace bytes into
 * flow events.
 */
#pragma once

#include "decoders/segment.h"

extern const struct hwt_protocol_ops hwt_cs_etm_ops;
