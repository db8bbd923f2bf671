/*
 * Saves the code of the kernel, its modules and the vdso in the recording. The kernel moves and
 * patches all of it at run time, so only a copy of the live bytes shows what ran.
 */
#pragma once

#include "record/kernel/plan.h"
#include "record/recorder.h"

/* Writes their maps, and attaches the symbols and code that the plan's events will need. */
enum hwt_status hwt_system_code_save(struct hwt_recorder *recorder,
				     const struct hwt_record_plan *plan, struct hwt_error *err);

/* Fails, saying why, if the kernel's code could not be saved. */
enum hwt_status hwt_system_code_check(struct hwt_error *err);
