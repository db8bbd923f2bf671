/* Records on real hardware, through perf_event_open. */
#pragma once

#include "record/kernel/host.h"
#include "record/recorder.h"

/* Returns when the file is complete. The command may still be running. */
enum hwt_status hwt_record_kernel(struct hwt_recorder *recorder, const struct hwt_host *host,
				  struct hwt_error *err);

/* Goes as far as opening the events and mapping their buffers. Nothing runs, or is written. */
enum hwt_status hwt_record_kernel_try(struct hwt_recorder *recorder, const struct hwt_host *host,
				      struct hwt_error *err);
