/* Prints how a trace ends: its last branches or instructions, and the call stack there. */
#pragma once

#include "analysis/last.h"
#include "format/script/printer.h"

enum hwt_status hwt_print_ending(struct hwt_printer *printer, const struct hwt_ending *ending,
				 struct hwt_error *err);
