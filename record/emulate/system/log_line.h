/*
 * Parses what qemu-system logs for `-d int,cpu_reset`, which is how we learn of exceptions and
 * resets. Each call gets one flush of the log.
 */
#pragma once

#include "base/cursor.h"

enum hwt_system_line_kind {
	HWT_LINE_FOREIGN, /* some other item of -d wrote it */
	HWT_LINE_FATAL,	  /* QEMU has said the same on the terminal */

	/* Of `int`. The first four begin an exception, and `value` is their CPU. */
	HWT_LINE_INTERRUPT, /* or anything else that is taken between two blocks */
	HWT_LINE_TRAP,
	HWT_LINE_SEMIHOSTING,
	HWT_LINE_M_EXIT,
	HWT_LINE_A_ENTRY,   /* `value` is the handler */
	HWT_LINE_M_PENDING, /* this exception is being entered */
	HWT_LINE_M_ENTRY,   /* `value` is the handler */
	HWT_LINE_M_MAGIC,   /* `value` is EXC_RETURN */
	HWT_LINE_M_GATEWAY, /* QEMU runs the SG instruction at `value` without translating it */
	HWT_LINE_RETURN,
	HWT_LINE_RETURN_TO_AARCH32,
	HWT_LINE_DETAIL,

	/* Of `cpu_reset`: the number of the CPU, and then its registers in one of three forms. */
	HWT_LINE_RESET,
	HWT_LINE_A64_REGISTERS,
	HWT_LINE_M_REGISTERS,
	HWT_LINE_A32_REGISTERS,
};

struct hwt_system_line {
	enum hwt_system_line_kind kind;
	uint64_t value;
	unsigned type; /* of an exception, as ETMv4 numbers them */
};

/* Registers look the same as those of `-d cpu`, so the caller says whether a reset came last. */
struct hwt_system_line hwt_system_parse_line(struct hwt_cursor text, bool follows_reset);
