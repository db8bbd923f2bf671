/*
 * zstd compression with checksums, of one frame in memory or of a stream. Decompression refuses
 * input that grows by more than a fixed ratio, so that a small file cannot fill the disk.
 */
#pragma once

#include "base/file.h"

/* Appends `contents` to `out` as one zstd frame. */
enum hwt_status hwt_compress(struct hwt_cursor contents, int level, struct hwt_buffer *out,
			     struct hwt_error *err);

/*
 * Replaces `out` with the frame's contents. Returns false if the frame is damaged or holds more
 * than `most` bytes, or memory ran out.
 */
bool hwt_decompress(struct hwt_cursor frame, size_t most, struct hwt_buffer *out);

/* The next frame; empty if it is damaged or cut short. */
struct hwt_cursor hwt_take_frame(struct hwt_cursor *frames);

/* Appends a skippable frame, which decompressors pass over. */
void hwt_put_skippable_frame(struct hwt_cursor contents, struct hwt_buffer *out);

/* The contents of such a frame. Sets `overrun` if the next frame is none. */
struct hwt_cursor hwt_take_skippable_frame(struct hwt_cursor *frames);

bool hwt_is_compressed(struct hwt_cursor start);

/* Set `out`, and zero the rest. */
struct hwt_compressor {
	struct hwt_output *out; /* borrowed */
	struct ZSTD_CCtx_s *zstd;
	uint64_t bytes_in, start;
};

/* What it writes always stays within the ratio that a decompressor accepts. */
enum hwt_status hwt_compressor_put(struct hwt_compressor *compressor, struct hwt_cursor bytes,
				   struct hwt_error *err);
enum hwt_status hwt_compressor_end(struct hwt_compressor *compressor, struct hwt_error *err);
void hwt_compressor_fini(struct hwt_compressor *compressor);

/* Set `name`, and zero the rest. */
struct hwt_decompressor {
	const char *name; /* borrowed; for messages */
	struct ZSTD_DCtx_s *zstd;
	uint64_t bytes_in, bytes_out;
	bool is_in_frame;
};

/* Consumes part of `compressed` and appends to `out`. `*has_more` says whether to call again. */
enum hwt_status hwt_decompress_some(struct hwt_decompressor *decompressor,
				    struct hwt_cursor *compressed, struct hwt_buffer *out,
				    bool *has_more, struct hwt_error *err);

/*
 * Decompresses the next `*size` bytes of `in`, or as many as there are. `*size` counts them down.
 */
enum hwt_status hwt_decompress_stream(struct hwt_decompressor *decompressor, struct hwt_reader *in,
				      uint64_t *size, struct hwt_output *out,
				      struct hwt_error *err);

/* Frees the state. The decompressor can then be used for another stream. */
void hwt_decompressor_fini(struct hwt_decompressor *decompressor);
