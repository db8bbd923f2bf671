/* No frame has 0xff in an even byte, since that would be the trace ID 0x7f, so syncs stand out. */
#include "aux/port.h"

#include "aux/frames.h"

#define FRAME_SYNC 0x7fffffff
#define HALF_SYNC 0x7fff
#define DSTREAM_BLOCK 512
#define DSTREAM_PAYLOAD 504
#define BLOCKS_AT_ONCE 128

struct aligner {
	struct hwt_buffer bytes; /* read, and not yet looked at */
	uint8_t frame[HWT_FRAME_SIZE];
	size_t filled;
};

static void aligner_fini(struct aligner *a)
{
	hwt_buffer_fini(&a->bytes);
}

/* A capture may start in mid-frame, and then the first sync word shows where frames begin. */
static size_t first_frame(struct hwt_cursor bytes)
{
	const uint32_t sync = FRAME_SYNC;
	const uint8_t *found = memmem(bytes.at, hwt_cursor_left(&bytes), &sync, sizeof(sync));

	return found ? (size_t)(found - bytes.at) % HWT_FRAME_SIZE : 0;
}

/* Whether any even byte of the next frame is 0xff. Copying all others whole gains 5% in all. */
static bool may_hold_sync(struct hwt_cursor bytes)
{
	const uint64_t ones = UINT64_MAX / 0xffff, low = hwt_cursor_u64(&bytes),
		       high = hwt_cursor_u64(&bytes);

	return (((low & 0xff * ones) + ones) | ((high & 0xff * ones) + ones)) & 0x100 * ones;
}

/* Leaves the last `spare` bytes unread, so that a sync word is never seen in part. */
static void take_frames(struct aligner *a, struct hwt_cursor *bytes, size_t spare,
			struct hwt_buffer *out)
{
	while (hwt_cursor_left(bytes) >= 2 + spare) {
		struct hwt_cursor ahead = *bytes;

		if (!a->filled && hwt_cursor_left(bytes) >= HWT_FRAME_SIZE + spare &&
		    !may_hold_sync(*bytes)) {
			hwt_buffer_put(out, hwt_cursor_split(bytes, HWT_FRAME_SIZE).at,
				       HWT_FRAME_SIZE);
			continue;
		}
		if (hwt_cursor_u32(&ahead) == FRAME_SYNC) {
			*bytes = ahead;
			a->filled = 0;
			continue;
		}

		uint16_t half = hwt_cursor_u16(bytes);
		if (half == HALF_SYNC)
			continue;
		memcpy(a->frame + a->filled, &half, sizeof(half));
		a->filled = (a->filled + sizeof(half)) % HWT_FRAME_SIZE;
		if (!a->filled)
			hwt_buffer_put(out, a->frame, sizeof(a->frame));
	}
}

enum hwt_status hwt_port_copy_frames(struct hwt_reader *in, enum hwt_port_form form,
				     struct hwt_output *out, struct hwt_error *err)
{
	struct aligner a HWT_CLEANUP(aligner_fini) = { .filled = 0 };
	size_t payload = form == HWT_PORT_DSTREAM ? DSTREAM_PAYLOAD : DSTREAM_BLOCK;

	for (bool is_first = true, is_last = false; !is_last; is_first = false) {
		struct hwt_cursor read;

		HWT_TRY(hwt_reader_take(in, BLOCKS_AT_ONCE * DSTREAM_BLOCK, &read, err));
		is_last = !hwt_cursor_left(&read);
		while (hwt_cursor_left(&read)) {
			struct hwt_cursor block = hwt_cursor_split(
				&read, hwt_min(hwt_cursor_left(&read), DSTREAM_BLOCK));

			hwt_buffer_put(&a.bytes, block.at,
				       hwt_min(hwt_cursor_left(&block), payload));
		}
		HWT_TRY(hwt_buffer_check(&a.bytes, err));

		struct hwt_cursor bytes = hwt_cursor_of(&a.bytes);
		hwt_cursor_skip(&bytes, is_first ? first_frame(bytes) : 0);
		take_frames(&a, &bytes, is_last ? 0 : 2, &out->pending);
		hwt_buffer_drop_front(&a.bytes, a.bytes.size - hwt_cursor_left(&bytes));
		HWT_TRY(hwt_output_spill(out, err));
	}
	return HWT_OK;
}
