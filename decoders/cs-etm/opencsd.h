/*
 * A wrapper around OpenCSD's decode tree, for the bytes of one trace source with the formatter's
 * frames already removed.
 */
#pragma once

#include "decoders/cs-etm/libopencsd.h"
#include "decoders/graph.h"

struct hwt_opencsd_callbacks {
	FnDefPktDataMon packet; /* may be NULL */
	FnTraceElemIn element;	/* NULL to read packets only */
	Fn_MemAcc_CB read_code;
	void *context;
};

enum hwt_status hwt_opencsd_create(const struct hwt_etm_cpu *cpu,
				   const struct hwt_opencsd_callbacks *callbacks,
				   dcd_tree_handle_t *tree, struct hwt_error *err);

/* `*tree` may be NULL, and is NULL afterwards. */
void hwt_opencsd_destroy(dcd_tree_handle_t *tree);

/* Feeds up to `most` bytes, which OpenCSD numbers from `index`. False if it gave up on them. */
bool hwt_opencsd_feed(dcd_tree_handle_t tree, uint64_t index, struct hwt_cursor *bytes,
		      size_t most);
/* Sends an operation that has no data, such as a reset or the end of the trace. */
void hwt_opencsd_send_op(dcd_tree_handle_t tree, ocsd_datapath_op_t operation);

/* The body of a `read_code` callback. */
uint32_t hwt_opencsd_read_code(struct hwt_graph *graph, uint64_t address, uint32_t wanted,
			       uint8_t *buffer);

static inline bool hwt_opencsd_ends_in_branch(const ocsd_generic_trace_elem *range)
{
	return range->last_i_type == OCSD_INSTR_BR || range->last_i_type == OCSD_INSTR_BR_INDIRECT;
}

/* The hwt_branch_flags of the branch that ends the range. */
unsigned hwt_opencsd_flags(const ocsd_generic_trace_elem *range);
