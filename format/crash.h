/* Prints a crash, for the head of a report or of a trace's last lines. */
#pragma once

#include "analysis/crash/crash.h"
#include "base/json.h"
#include "format/palette.h"
#include "format/script/backtrace.h"

/* Fixed names for scripts, such as "bad_target" and "HardFault". NULL for none. */
const char *hwt_crash_kind_key(enum hwt_crash_kind kind);
const char *hwt_fault_name(enum hwt_fault fault);

static inline bool hwt_crash_has_ip(const struct hwt_crash *crash)
{
	return crash->is_traced || crash->ip.address;
}

/* `stack` may be NULL. The text ends with an empty line. */
void hwt_crash_text(const struct hwt_crash *crash, const struct hwt_backtrace *stack,
		    const struct hwt_palette *palette, struct hwt_buffer *out);

/* Only the name of its signal or exception. */
void hwt_crash_put_cause(const struct hwt_crash *crash, struct hwt_buffer *out);

/* Adds its members to an open object. */
void hwt_crash_json(const struct hwt_crash *crash, const struct hwt_backtrace *stack,
		    struct hwt_json *json);
