/* Prints what differs between two runs or two calls. */
#pragma once

#include "analysis/diff/diff.h"
#include "format/palette.h"

/* `top` limits each list. */
void hwt_diff_text(const struct hwt_diff *diff, size_t top, const struct hwt_palette *palette,
		   struct hwt_buffer *out);
void hwt_diff_json(const struct hwt_diff *diff, size_t top, struct hwt_buffer *out);
