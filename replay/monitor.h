/* The commands after GDB's `monitor`: where a thread stands, and going to a time or a call. */
#pragma once

#include "base/cursor.h"
#include "replay/process.h"

/*
 * Appends the answer to `out`, or fails with it. `thread` is the one that GDB has selected. A
 * command never moves a thread, since GDB would not notice; it sets `*destination` instead.
 */
enum hwt_status hwt_monitor_run(struct hwt_process *process, struct hwt_replay_thread *thread,
				struct hwt_cursor command, struct hwt_replay_position *destination,
				struct hwt_buffer *out, struct hwt_error *err);
