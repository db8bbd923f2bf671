/*
 * Decodes the older protocols ETMv3 and PTM, always with OpenCSD. Their streams are not split into
 * segments.
 */
#pragma once

#include "decoders/walker.h"

enum hwt_status hwt_etm3_decode(struct hwt_walker *walker, struct hwt_error *err);
