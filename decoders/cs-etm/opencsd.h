/* Sets up OpenCSD for one source's bytes, whose frames have already been removed. */
#pragma once

#include <opencsd/c_api/opencsd_c_api.h>

#include "metadata/etm.h"

struct hwt_opencsd_callbacks {
	FnDefPktDataMon packet;
	FnTraceElemIn element; /* NULL to read packets only */
	Fn_MemAcc_CB read_code;
	void *context;
};

enum hwt_status hwt_opencsd_create(const struct hwt_etm_cpu *cpu,
				   const struct hwt_opencsd_callbacks *callbacks,
				   dcd_tree_handle_t *tree, struct hwt_error *err);

/* The handle may be NULL, and is made so. */
void hwt_opencsd_destroy(dcd_tree_handle_t *tree);

/* Feeds up to `most` bytes, which OpenCSD numbers from `index`. False if it gave up on them. */
bool hwt_opencsd_feed(dcd_tree_handle_t tree, uint64_t index, struct hwt_cursor *bytes,
		      size_t most);
void hwt_opencsd_signal(dcd_tree_handle_t tree, ocsd_datapath_op_t operation);
