/* The output of `hwtrace decode`: one line for each event, as perf script's text or as JSON. */
#pragma once

#include "format/script/line_options.h"

enum hwt_status hwt_print_lines(struct hwt_flow *flow, struct hwt_line_options options,
				struct hwt_output *out, struct hwt_error *err);
