/* Records a whole machine: runs qemu-system, and records its guest as trace units would. */
#pragma once

#include "record/recorder.h"

/* Returns when the file is complete. The guest may still be running, untraced. */
enum hwt_status hwt_emulate_system(struct hwt_recorder *recorder, struct hwt_error *err);
