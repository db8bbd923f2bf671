/* What replay tells the user, in whole lines, about where a thread stands and why it stopped. */
#pragma once

#include "replay/execution.h"

/* The thread, the number of its instruction, the time and the CPU. */
enum hwt_status hwt_describe_position(struct hwt_buffer *out, struct hwt_process *process,
				      struct hwt_replay_position position, struct hwt_error *err);

/* A few words for GDB's list of threads, with no line end. */
void hwt_describe_thread(struct hwt_buffer *out, const struct hwt_replay_thread *thread);

/* Appends nothing for a stop that GDB explains by itself. */
void hwt_describe_stop(struct hwt_buffer *out, const struct hwt_process *process,
		       const struct hwt_stop *stop);

/* One sentence, with no line end. The process must have a crash. */
void hwt_describe_replayed_crash(struct hwt_buffer *out, const struct hwt_process *process);
