/* zstd, with checksums: one frame in memory, or a stream. */
#pragma once

#include "base/file.h"

/* Appends the frame. */
enum hwt_status hwt_pack(struct hwt_cursor contents, int level, struct hwt_buffer *out,
			 struct hwt_error *err);

/* Replaces `out`. False if the frame is damaged or holds more than `most` bytes, or memory ran out.
 */
bool hwt_unpack(struct hwt_cursor frame, size_t most, struct hwt_buffer *out);

bool hwt_is_packed(struct hwt_cursor start);

/* Set `out`, and zero the rest. */
struct hwt_packer {
	struct hwt_output *out; /* borrowed */
	struct ZSTD_CCtx_s *zstd;
	uint64_t taken, start;
};

/* What it writes always stays within the ratio that an expander accepts. */
enum hwt_status hwt_packer_put(struct hwt_packer *packer, struct hwt_cursor bytes,
			       struct hwt_error *err);
enum hwt_status hwt_packer_end(struct hwt_packer *packer, struct hwt_error *err);
void hwt_packer_fini(struct hwt_packer *packer);

/* Set `name`, and zero the rest. */
struct hwt_expander {
	const char *name; /* borrowed; for messages */
	struct ZSTD_DCtx_s *zstd;
	uint64_t taken, given;
	bool is_in_frame;
};

/* Takes some of `packed`, and appends some to `out`. `*has_more` says whether to call again. */
enum hwt_status hwt_expand_some(struct hwt_expander *expander, struct hwt_cursor *packed,
				struct hwt_buffer *out, bool *has_more, struct hwt_error *err);

/* Expands the next `*size` bytes of `in`, or as many as there are. `*size` counts them down. */
enum hwt_status hwt_expand(struct hwt_expander *expander, struct hwt_inlet *in, uint64_t *size,
			   struct hwt_output *out, struct hwt_error *err);

/* Makes way for another stream. */
void hwt_expander_fini(struct hwt_expander *expander);
