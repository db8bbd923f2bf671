/* One zstd frame, with a checksum, in memory. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* Appends the frame. */
enum hwt_status hwt_pack(struct hwt_cursor contents, int level, struct hwt_buffer *out,
			 struct hwt_error *err);

/* Replaces `out`. False if the frame is damaged or holds more than `most` bytes, or memory ran out.
 */
bool hwt_unpack(struct hwt_cursor frame, size_t most, struct hwt_buffer *out);
