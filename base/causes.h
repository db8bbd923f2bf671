/*
 * Errors and notes that the user can act on. No message below cli/ names a command-line flag,
 * because the library has none. Instead the message says what is wrong, and carries one of these
 * causes. The table in cli/advice.c then adds the flag to use.
 *
 * That table may quote the values that the message's format prints, by their position. So if you
 * change the conversions of such a format, check its row there.
 */
#pragma once

#include "base/notes.h"

enum hwt_cause_kind {
	HWT_CAUSE_NONE,

	/* Opening a recording */

	/* Decoding and analysis */
	HWT_CAUSE_TOO_MANY_STACKS,

	/* Samples made from trace */

	/* Recording */

	/* Recording under QEMU */

	HWT_CAUSE_COUNT
};

void hwt_error_set_for(struct hwt_error *err, enum hwt_cause_kind kind, const char *format, ...)
	HWT_PRINTF(3);

/* Appends ": " and the text for errno. */
void hwt_error_add_errno(struct hwt_error *err);

/* As hwt_fail(), hwt_fail_errno() and hwt_note(), with a cause before the format. */
#define hwt_fail_for(err, status, ...) (hwt_error_set_for(err, __VA_ARGS__), status)
#define hwt_fail_errno_for(err, ...) \
	(hwt_error_set_for(err, __VA_ARGS__), hwt_error_add_errno(err), HWT_ERR_SYSTEM)
void hwt_note_for(struct hwt_notes *notes, enum hwt_note_level level, enum hwt_cause_kind kind,
		  const char *format, ...) HWT_PRINTF(4);
