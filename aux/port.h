/* What a debug probe captures at a trace port: formatter frames, with sync words among them. */
#pragma once

#include "base/file.h"

/* The probe of that name ends each block of 512 bytes with 8 of its own. */
enum hwt_port_form {
	HWT_PORT_PLAIN,
	HWT_PORT_DSTREAM,
};

/* Copies just the whole frames. A buffer from memory, which has no sync words, stays as it is. */
enum hwt_status hwt_port_copy_frames(struct hwt_reader *in, enum hwt_port_form form,
				     struct hwt_output *out, struct hwt_error *err);
