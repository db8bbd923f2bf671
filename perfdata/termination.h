/* The TERMINATION record: how a process ended, as far as the recorder could tell. */
#pragma once

#include "perfdata/record.h"

/* Files store the values of these three enums. */
enum hwt_process_state {
	HWT_PROCESS_RUNNING, /* the recording ended first */
	HWT_PROCESS_EXITED,
	HWT_PROCESS_SIGNALLED,
};

enum hwt_signal_source {
	HWT_SIGNAL_SOURCE_UNKNOWN,
	HWT_SIGNAL_FROM_FAULT,
	HWT_SIGNAL_FROM_ITSELF, /* a thread sent it to its own process, as abort does */
	HWT_SIGNAL_FROM_OUTSIDE,
};

enum hwt_termination_flags {
	HWT_TERMINATION_OF_COMMAND = 1 << 0,
	HWT_TERMINATION_UNTRACED = 1 << 1, /* tracing was off by then, or no snapshot was taken */
	HWT_TERMINATION_HAS_PC = 1 << 2,
	HWT_TERMINATION_HAS_ADDRESS = 1 << 3,
	HWT_TERMINATION_INEXACT = 1 << 4, /* the trace may stop short of the fault, in its block */
};

struct hwt_termination {
	int pid, tid; /* the thread that faulted or sent the signal, or HWT_NONE */
	enum hwt_process_state state;
	int code; /* the exit status, or the signal's number in Linux */
	enum hwt_signal_source source;
	unsigned flags;
	uint64_t pc;	  /* of the fault, or after the system call that sent the signal */
	uint64_t address; /* whose access faulted */
	uint64_t time;	  /* 0 if it is not known */
};

/* The record borrows `data`, which it fills. */
struct hwt_record hwt_termination_encode(const struct hwt_termination *termination,
					 struct hwt_buffer *data);

/* False if the record is too short. */
bool hwt_termination_parse(struct hwt_termination *termination, const struct hwt_record *record);
