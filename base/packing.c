#include "base/packing.h"

#include <zstd.h>

enum hwt_status hwt_pack(struct hwt_cursor contents, int level, struct hwt_buffer *out,
			 struct hwt_error *err)
{
	size_t capacity = ZSTD_compressBound(hwt_cursor_left(&contents)), size = 0;
	uint8_t *room = hwt_buffer_room(out, capacity);
	ZSTD_CCtx *context = room ? ZSTD_createCCtx() : NULL;

	if (context) {
		ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
		ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, true);
		size = ZSTD_compress2(context, room, capacity, contents.at,
				      hwt_cursor_left(&contents));
	}
	ZSTD_freeCCtx(context);
	if (!size || ZSTD_isError(size))
		return hwt_no_memory(err);
	out->size += size;
	return HWT_OK;
}

bool hwt_unpack(struct hwt_cursor frame, size_t most, struct hwt_buffer *out)
{
	uint64_t size = ZSTD_getFrameContentSize(frame.at, hwt_cursor_left(&frame));

	out->size = 0;
	if (size > most || !hwt_buffer_room(out, size) ||
	    ZSTD_decompress(out->bytes, size, frame.at, hwt_cursor_left(&frame)) != size)
		return false;
	out->size = size;
	return true;
}
