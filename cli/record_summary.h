/* What `record` says at the end: what it captured, what it lost, and what would lose less. */
#pragma once

#include "record/recorder.h"

/* Fails if the trace unit never ran. */
enum hwt_status cli_record_conclude(const struct hwt_recorder *session, bool is_emulated,
				    struct hwt_error *err);

/* Appends the losses and pauses, each after a semicolon; nothing if there were none. */
void cli_put_losses(struct hwt_buffer *line, const struct hwt_record_result *result);
