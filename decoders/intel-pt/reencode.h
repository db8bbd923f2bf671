/*
 * Writes steps as packets again, for libipt. That library starts only at a PSB, and the version
 * that is installed may not know the newer packets, or may bind them wrongly. So it is given only
 * those that every version reads alike.
 */
#pragma once

#include "decoders/intel-pt/step.h"

/*
 * Appends a PSB+ that names `ip`, and then the reader's steps, up to an overflow or a bad packet.
 * If libipt saw those it would report them at once, without saying where the last branch went.
 */
void hwt_pt_reencode(struct hwt_pt_reader reader, uint64_t ip, bool may_filter_by_cr3,
		     struct hwt_buffer *out);
