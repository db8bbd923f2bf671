#include "base/compress.h"

#include <zstd.h>

#define STEP HWT_KIB(128)

/*
 * Real data shrinks far less. The best case, samples of mostly empty stacks, shrinks
 * about 100 times.
 */
#define HIGHEST_RATIO 2000
#define SIZE_ALWAYS_ALLOWED HWT_MIB(64)

enum hwt_status hwt_compress(struct hwt_cursor contents, int level, struct hwt_buffer *out,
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

bool hwt_decompress(struct hwt_cursor frame, size_t most, struct hwt_buffer *out)
{
	uint64_t size = ZSTD_getFrameContentSize(frame.at, hwt_cursor_left(&frame));

	out->size = 0;
	if (size > most || !hwt_buffer_room(out, size) ||
	    ZSTD_decompress(out->bytes, size, frame.at, hwt_cursor_left(&frame)) != size)
		return false;
	out->size = size;
	return true;
}

struct hwt_cursor hwt_take_frame(struct hwt_cursor *frames)
{
	size_t size = ZSTD_findFrameCompressedSize(frames->at, hwt_cursor_left(frames));

	return hwt_cursor_split(frames, ZSTD_isError(size) ? 0 : size);
}

void hwt_put_skippable_frame(struct hwt_cursor contents, struct hwt_buffer *out)
{
	hwt_buffer_u32(out, ZSTD_MAGIC_SKIPPABLE_START);
	hwt_buffer_u32(out, (int64_t)hwt_cursor_left(&contents));
	hwt_buffer_put(out, contents.at, hwt_cursor_left(&contents));
}

struct hwt_cursor hwt_take_skippable_frame(struct hwt_cursor *frames)
{
	bool is_skippable = hwt_cursor_u32(frames) == ZSTD_MAGIC_SKIPPABLE_START;
	struct hwt_cursor contents = hwt_cursor_split(frames, hwt_cursor_u32(frames));

	frames->overrun |= !is_skippable;
	return contents;
}

bool hwt_is_compressed(struct hwt_cursor start)
{
	return hwt_cursor_u32(&start) == ZSTD_MAGICNUMBER;
}

static enum hwt_status compress(struct hwt_compressor *compressor, struct hwt_cursor bytes,
				ZSTD_EndDirective how, struct hwt_error *err)
{
	ZSTD_inBuffer in = { bytes.at, hwt_cursor_left(&bytes), 0 };

	if (!compressor->zstd) {
		if (!(compressor->zstd = ZSTD_createCCtx()))
			return hwt_no_memory(err);
		ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, true);
		compressor->start = hwt_output_position(compressor->out);
	}
	for (size_t held = 1; in.pos < in.size || (held && how != ZSTD_e_continue);) {
		ZSTD_outBuffer room = { hwt_buffer_room(&compressor->out->pending, STEP), STEP, 0 };

		if (!room.dst ||
		    ZSTD_isError(held = ZSTD_compressStream2(compressor->zstd, &room, &in, how)))
			return hwt_no_memory(err);
		compressor->out->pending.size += room.pos;
		HWT_TRY(hwt_output_spill(compressor->out, err));
	}
	compressor->bytes_in += in.size;
	return HWT_OK;
}

enum hwt_status hwt_compressor_put(struct hwt_compressor *compressor, struct hwt_cursor bytes,
				   struct hwt_error *err)
{
	while (hwt_cursor_left(&bytes)) {
		/* Each flush costs at least four bytes, which holds the ratio down. */
		bool shrinks_too_well =
			compressor->bytes_in >
			SIZE_ALWAYS_ALLOWED / 2 +
				HIGHEST_RATIO / 2 *
					(hwt_output_position(compressor->out) - compressor->start);
		size_t size =
			hwt_min(hwt_cursor_left(&bytes), shrinks_too_well ? HIGHEST_RATIO : STEP);

		HWT_TRY(compress(compressor, hwt_cursor_split(&bytes, size),
				 shrinks_too_well ? ZSTD_e_flush : ZSTD_e_continue, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_compressor_end(struct hwt_compressor *compressor, struct hwt_error *err)
{
	return compress(compressor, hwt_cursor_over(NULL, 0), ZSTD_e_end, err);
}

void hwt_compressor_fini(struct hwt_compressor *compressor)
{
	ZSTD_freeCCtx(compressor->zstd);
}

enum hwt_status hwt_decompress_some(struct hwt_decompressor *decompressor,
				    struct hwt_cursor *compressed, struct hwt_buffer *out,
				    bool *has_more, struct hwt_error *err)
{
	ZSTD_inBuffer in = { compressed->at, hwt_cursor_left(compressed), 0 };
	ZSTD_outBuffer room = { hwt_buffer_room(out, STEP), STEP, 0 };

	if (!room.dst || (!decompressor->zstd && !(decompressor->zstd = ZSTD_createDStream())))
		return hwt_no_memory(err);

	size_t result = ZSTD_decompressStream(decompressor->zstd, &room, &in);
	if (ZSTD_isError(result))
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s is damaged: of its compressed data, zstd says: %s",
				decompressor->name, ZSTD_getErrorName(result));
	hwt_cursor_skip(compressed, in.pos);
	out->size += room.pos;
	decompressor->bytes_out += room.pos;
	decompressor->bytes_in += in.pos;
	decompressor->is_in_frame = result;
	*has_more = hwt_cursor_left(compressed) || (result && room.pos == room.size);
	if (decompressor->bytes_out > SIZE_ALWAYS_ALLOWED + HIGHEST_RATIO * decompressor->bytes_in)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s expands to more than %d times its size, which is the limit",
				decompressor->name, HIGHEST_RATIO);
	return HWT_OK;
}

enum hwt_status hwt_decompress_stream(struct hwt_decompressor *decompressor, struct hwt_reader *in,
				      uint64_t *size, struct hwt_output *out, struct hwt_error *err)
{
	for (struct hwt_cursor part; *size;) {
		HWT_TRY(hwt_reader_take(in, hwt_min(*size, STEP), &part, err));
		if (!hwt_cursor_left(&part))
			break;
		*size -= hwt_cursor_left(&part);
		for (bool has_more = true; has_more;) {
			HWT_TRY(hwt_decompress_some(decompressor, &part, &out->pending, &has_more,
						    err));
			HWT_TRY(hwt_output_spill(out, err));
		}
	}
	return HWT_OK;
}

void hwt_decompressor_fini(struct hwt_decompressor *decompressor)
{
	ZSTD_freeDStream(decompressor->zstd);
	*decompressor = (struct hwt_decompressor){ .name = decompressor->name };
}
