/* ETMv3 and PTM, which only OpenCSD decodes. Their streams are never cut. */
#pragma once

#include "decoders/walker.h"

enum hwt_status hwt_etm3_decode(struct hwt_walker *walker, struct hwt_error *err);
