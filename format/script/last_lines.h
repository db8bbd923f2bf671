/*
 * Prints how a trace ends: any crash, the last branches or instructions, and the call stack there.
 */
#pragma once

#include "flow/flow.h"
#include "format/script/printer.h"

enum hwt_status hwt_print_last(struct hwt_printer *printer, struct hwt_flow *flow,
			       struct hwt_error *err);
