/* Prints an attr in the words and layout of `perf record -vv`, so that the two can be compared. */
#pragma once

#include "base/buffer.h"
#include "perfdata/event.h"

/* Appends the fields that are not zero, one to a line. */
void hwt_attr_print(const struct hwt_perf_event *event, struct hwt_buffer *out);
