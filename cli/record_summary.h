/* What `record` says at the end: what it captured, what it lost, and what would lose less. */
#pragma once

#include "record/recorder.h"

/* Prints the summary. Fails if the trace unit never started. */
enum hwt_status cli_record_summarize(const struct hwt_recorder *recorder, bool is_emulated,
				     struct hwt_error *err);

/* Appends the losses and pauses, each after a semicolon; nothing if there were none. */
void cli_put_losses(struct hwt_buffer *line, const struct hwt_record_result *result);
