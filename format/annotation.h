/* Prints a function's source beside its disassembly, with counts. */
#pragma once

#include "analysis/annotation.h"
#include "format/palette.h"

void hwt_annotation_text(const struct hwt_annotation *annotation, const struct hwt_counts *counts,
			 const struct hwt_palette *palette, struct hwt_buffer *out);
void hwt_annotation_json(const struct hwt_annotation *annotation, const struct hwt_counts *counts,
			 struct hwt_buffer *out);
