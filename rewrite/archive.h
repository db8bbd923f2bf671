/* Packs a recording with the code that it ran, to be decoded on another machine. */
#pragma once

#include "flow/flow.h"

struct hwt_archiving {
	bool with_debug_files;

	/* The account: */
	size_t files, debug_files_left_out;
};

/* The recording must have been opened with `keeps_original`. */
enum hwt_status hwt_archive_write(struct hwt_flow *flow, struct hwt_archiving *archiving,
				  struct hwt_output *out, struct hwt_error *err);
