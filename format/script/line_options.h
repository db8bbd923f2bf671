/* Which lines `hwtrace decode` prints, and with which fields. */
#pragma once

#include "analysis/samples/itrace.h"
#include "flow/flow.h"

/* perf script's fields, which are always printed in this order. */
enum hwt_field {
	HWT_FIELD_COMM = 1 << 0,
	HWT_FIELD_PID = 1 << 1,
	HWT_FIELD_TID = 1 << 2,
	HWT_FIELD_CPU = 1 << 3,
	HWT_FIELD_TIME = 1 << 4,
	HWT_FIELD_PERIOD = 1 << 5,
	HWT_FIELD_EVENT = 1 << 6,
	HWT_FIELD_FLAGS = 1 << 7,
	HWT_FIELD_IP = 1 << 8,
	HWT_FIELD_SYM = 1 << 9,
	HWT_FIELD_SYMOFF = 1 << 10,
	HWT_FIELD_DSO = 1 << 11,
	HWT_FIELD_ADDR = 1 << 12,
	HWT_FIELD_UREGS = 1 << 13,
	HWT_FIELD_SYNTH = 1 << 14,
	HWT_FIELD_BRSTACK = 1 << 15,
	HWT_FIELD_BRSTACKSYM = 1 << 16,
	HWT_FIELD_SRCLINE = 1 << 17,
	HWT_FIELD_IPC = 1 << 18,

	HWT_FIELD_INLINED = 1 << 30, /* no field of perf's: each address's inlined functions */
};

struct hwt_line_options {
	bool json, nanoseconds;
	unsigned fields, sample_fields;
	struct hwt_itrace itrace;
	bool instructions, calls; /* in place of branches */
	uint64_t last;		  /* only so many, and the stack there; 0 for all */
	bool full_stack;
	const char *full_stack_advice; /* printed with a stack that `full_stack` would complete */

	/* Of the recording: */
	bool emulated, user_only, counts_ticks;
};

/* Applies a -F list to `*fields`: "a,b" replaces them, and "+a,-b" changes them. */
enum hwt_status hwt_parse_fields(const char *list, unsigned *fields, struct hwt_error *err);

/* Sets both kinds of fields to all those of interest that the recording has. */
void hwt_default_fields(const struct hwt_flow *flow, struct hwt_line_options *options);
