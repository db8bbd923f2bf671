/* The perf_event_open system call, for which the C library has no wrapper. */
#pragma once

#include "perfdata/event.h"

/* Returns a close-on-exec descriptor, or -1 with errno set. */
int hwt_event_open(const struct hwt_perf_event *event, int tid, int cpu, int group_fd);
