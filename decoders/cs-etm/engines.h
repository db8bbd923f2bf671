/* The two engines for ETMv4 and ETE. Each decodes a segment, up to the next one's anchor. */
#pragma once

#include "decoders/cs-etm/elements.h"
#include "decoders/cs-etm/resolver.h"

void hwt_etm_follow_fast(struct hwt_etm_state *state, struct hwt_etm_resolver *resolver);
enum hwt_status hwt_etm_follow_opencsd(struct hwt_etm_state *state,
				       struct hwt_etm_resolver *resolver, struct hwt_error *err);
