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
	HWT_CAUSE_INPUT_IS_TERMINAL,
	HWT_CAUSE_NOT_PERF_DATA,

	/* Decoding and analysis */
	HWT_CAUSE_TOO_MANY_STACKS,

	/* Samples made from trace */

	/* Recording */
	HWT_CAUSE_NO_SUCH_USER_REGISTER,
	HWT_CAUSE_OUTPUT_IS_PIPE,
	HWT_CAUSE_SNAPSHOT_IGNORED,
	HWT_CAUSE_CONTROL,
	HWT_CAUSE_CONTROL_SYNTAX,
	HWT_CAUSE_ONLY_IN_SYNTAX,
	HWT_CAUSE_ONLY_IN_WITHOUT_TRACE,
	HWT_CAUSE_TRIGGER,
	HWT_CAUSE_TRIGGER_NOT_IN_KERNEL,
	HWT_CAUSE_TRIGGER_CANNOT_HOLD,
	HWT_CAUSE_TRY_OTHER_CPUS,
	HWT_CAUSE_FILTER_IGNORED,
	HWT_CAUSE_FILTER_TOO_LARGE,
	HWT_CAUSE_FILTER,
	HWT_CAUSE_CANNOT_FLUSH,
	HWT_CAUSE_FILTER_WITHOUT_FILE,
	HWT_CAUSE_FILTER_ON_CPUS,
	HWT_CAUSE_FILTER_SYNTAX,
	HWT_CAUSE_CPUS_AND_TASKS,
	HWT_CAUSE_PER_THREAD_IGNORED,
	HWT_CAUSE_FILTER_MISPLACED,
	HWT_CAUSE_PER_CPU_INSTEAD,
	HWT_CAUSE_PER_THREAD_NEW_CPU,
	HWT_CAUSE_AUX_SAMPLE_WITH_SNAPSHOT,
	HWT_CAUSE_AUX_SAMPLE_ON_ETM,
	HWT_CAUSE_AUX_SAMPLE_WITHOUT_GROUP,
	HWT_CAUSE_NO_TRACE_EVENT,
	HWT_CAUSE_AUX_AREA_TOO_SMALL,
	HWT_CAUSE_REGISTERS_ADDED,
	HWT_CAUSE_NO_AUX_ACTION,
	HWT_CAUSE_NO_PERF_EVENTS,
	HWT_CAUSE_EVENT_REFUSED,
	HWT_CAUSE_LOCKED_MEMORY,
	HWT_CAUSE_SINK_REFUSED,
	HWT_CAUSE_CANNOT_MAP_BUFFERS,
	HWT_CAUSE_TRIGGER_NEW_CPU,
	HWT_CAUSE_TEST_OF_ALL_CPUS,

	/* Recording under QEMU */
	HWT_CAUSE_ANSWER_WITHOUT_PLUGIN,
	HWT_CAUSE_QEMU_ENDED_EARLY,
	HWT_CAUSE_EVENT_FOR_OTHER_ARCH,
	HWT_CAUSE_NO_EMULATED_AUX_ACTION,
	HWT_CAUSE_NO_SUCH_GUEST_CPU,
	HWT_CAUSE_GUEST_IMAGE,
	HWT_CAUSE_GUEST_WITHOUT_SYMBOLS,
	HWT_CAUSE_TRIGGER_NOT_IN_GUEST,
	HWT_CAUSE_EVENT_FOR_GUEST,
	HWT_CAUSE_GUEST_PER_THREAD,
	HWT_CAUSE_GUEST_SWITCH_EVERY,
	HWT_CAUSE_GUEST_KNOWN_ANSWER,
	HWT_CAUSE_GUEST_QEMU_LOG,
	HWT_CAUSE_GUEST_FLUSH_INTERVAL,
	HWT_CAUSE_GUEST_NO_KCORE,
	HWT_CAUSE_GUEST_BUFFER_SIZE,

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
