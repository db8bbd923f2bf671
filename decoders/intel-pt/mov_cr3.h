/*
 * Finds the MOV to CR3 that turned tracing off. Intel PT can be set to trace one address space
 * only, and this is then the one instruction that can end the trace without being a branch.
 */
#pragma once

#include "decoders/intel-pt/step.h"
#include "decoders/walker.h"

/* Whether the recording can have been filtered so. If not, nothing need be looked for. */
bool hwt_pt_may_filter_by_cr3(const struct hwt_metadata *metadata);

/* Whether the instruction at the cursor is a MOV to CR3. */
bool hwt_pt_is_mov_to_cr3(struct hwt_cursor code, enum hwt_mode mode);

/*
 * Looks in a block for the MOV that a DISABLE step binds to, and gives its address and size. A MOV
 * that leaves tracing on has a PIP instead, so each that is passed uses up one of `step->pips`.
 */
bool hwt_pt_find_mov_to_cr3(struct hwt_graph *graph, struct hwt_block_ref ref,
			    struct hwt_pt_step *step, uint64_t *address, unsigned *size);
