/* Lists Intel PT packets as text, for `hwtrace dump`. */
#pragma once

#include "decoders/dump.h"

extern const struct hwt_dumper_ops hwt_intel_pt_dumper;
