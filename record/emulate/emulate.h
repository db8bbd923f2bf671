/*
 * Records without trace hardware: runs a command under qemu-user, and records it as hardware would.
 */
#pragma once

#include "record/recorder.h"

/* Returns when the file is complete. The command may still be running, untraced. */
enum hwt_status hwt_emulate(struct hwt_recorder *recorder, struct hwt_error *err);
