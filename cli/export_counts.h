/* The formats of `export` that are made from counts. */
#pragma once

#include "cli/merging.h"
#include "format/compilers.h"

/* `output` is a file, or without --binary, a folder that gets one file for each binary. */
enum hwt_status cli_export_profiles(struct cli_reading *reading, hwt_profile_writer *write,
				    const char *ending, const char *output, struct hwt_error *err);

/* These two write to the reading's outlet. */
enum hwt_status cli_export_lcov(struct cli_reading *reading, struct hwt_error *err);
enum hwt_status cli_export_counts(struct cli_reading *reading, struct hwt_error *err);
