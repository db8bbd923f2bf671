/*
 * A temporary file for decoded output that is needed later and does not fit in memory. It is
 * created on first use, and what goes in is compressed. Any thread may call these functions.
 */
#pragma once

#include <pthread.h>

#include "base/file.h"
#include "decoders/segment.h"

/* Set `lock`, and zero the rest. */
struct hwt_spill {
	pthread_mutex_t lock;
	struct hwt_output file;
};

/* Where one chunk of output lies in the file. A zeroed one stands for none. */
struct hwt_spill_ref {
	uint64_t offset;
	size_t size, span_count;
};

void hwt_spill_fini(struct hwt_spill *spill);

/* Moves the data and spans of `output` to the file. Its buffers keep their memory. */
enum hwt_status hwt_spill_write(struct hwt_spill *spill, struct hwt_segment_output *output,
				struct hwt_spill_ref *ref, struct hwt_error *err);

/* Replaces the data and spans of `output`. */
enum hwt_status hwt_spill_read(const struct hwt_spill *spill, const struct hwt_spill_ref *ref,
			       struct hwt_segment_output *output, struct hwt_error *err);

/* Gives the chunk's disk space back. */
void hwt_spill_release(const struct hwt_spill *spill, const struct hwt_spill_ref *ref);
