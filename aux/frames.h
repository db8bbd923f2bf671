/*
 * CoreSight formatter frames, which interleave the bytes of several trace sources.
 *
 * In a 16-byte frame, each odd byte is data. Each even byte is either a new trace ID (bit 0 set)
 * or data without its bit 0. Byte 15 holds one bit for each even byte: the missing bit of the data,
 * or, for an ID, that it takes effect only after the next byte.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

#define HWT_FRAME_SIZE 16
#define HWT_TRACE_ID_COUNT 128

/*
 * Appends the bytes that belong to `wanted`. `*current` is the ID in force, and carries over from
 * call to call; it starts as 0, which no source has. A partial frame is ignored.
 */
void hwt_frames_unpack(struct hwt_cursor frames, uint8_t wanted, uint8_t *current,
		       struct hwt_buffer *out);

/* Counts the bytes of each trace ID, and adds the counts to `sizes`. */
void hwt_frames_count(struct hwt_cursor frames, uint8_t *current,
		      uint64_t sizes[HWT_TRACE_ID_COUNT]);

/* Appends whole frames that carry `bytes` for one source, with padding in the last. */
void hwt_frames_pack(struct hwt_cursor bytes, uint8_t id, struct hwt_buffer *out);
