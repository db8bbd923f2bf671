/* Lists CoreSight packets as text, in OpenCSD's words, for `hwtrace dump`. */
#pragma once

#include "decoders/dump.h"

extern const struct hwt_dumper_ops hwt_cs_etm_dumper;
