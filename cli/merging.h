/* Reads any number of recordings and counts files into one set of counts. */
#pragma once

#include "analysis/counts.h"
#include "cli/reading.h"

static inline bool cli_has_counts_input(const struct cli_reading *reading)
{
	return reading->paths.count > 1 || hwt_is_counts_file(reading->input.path);
}

/* Afterwards `reading->recording` is empty, but for its notes and a store of images. */
enum hwt_status cli_merge_inputs(struct cli_reading *reading, struct hwt_counts *counts,
				 struct hwt_error *err);
