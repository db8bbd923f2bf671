/*
 * The emulator knows the time only every thousand blocks, so it sends far fewer timing packets than
 * hardware. These add the rest, at the rates of real recordings. The flow stays the same.
 */
#pragma once

#include "base/buffer.h"
#include "bench/random.h"
#include "metadata/metadata.h"

/* Each appends a piece of one ring's trace to `dense`. */
void densify_pt(struct hwt_cursor sparse, const struct hwt_pt_metadata *pt, uint64_t *seed,
		struct hwt_buffer *dense);
void densify_etm(struct hwt_cursor sparse, const struct hwt_etm_cpu *cpu, uint64_t *seed,
		 struct hwt_buffer *dense);
