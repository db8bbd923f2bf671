/*
 * Extracts CoreSight formatter frames from what a debug probe captured at a trace port (TPIU),
 * where sync words are mixed in among them.
 */
#pragma once

#include "base/file.h"

/* Arm's DSTREAM probe ends each block of 512 bytes with 8 bytes of its own. */
enum hwt_port_form {
	HWT_PORT_PLAIN,
	HWT_PORT_DSTREAM,
};

/* Copies just the whole frames. A buffer from memory, which has no sync words, stays as it is. */
enum hwt_status hwt_port_copy_frames(struct hwt_reader *in, enum hwt_port_form form,
				     struct hwt_output *out, struct hwt_error *err);
