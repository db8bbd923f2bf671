/* `decode --calls`: a line for each call, indented by its depth. */
#pragma once

#include "format/script/printer.h"

enum hwt_status hwt_print_calls(struct hwt_printer *printer, struct hwt_flow *flow,
				struct hwt_error *err);
