/*
 * The one error convention: a function that can fail returns an hwt_status and takes a
 * caller-owned hwt_error last, where it says what went wrong. Failing allocates nothing.
 * Damaged trace is not an error but a gap: see decoders/events.h.
 */
#pragma once

#include "base/compiler.h"

enum hwt_status {
	HWT_OK,
	HWT_ERR_USAGE,	     /* the request makes no sense */
	HWT_ERR_SYSTEM,	     /* the operating system or a library refused */
	HWT_ERR_CORRUPT,     /* the input is not what it claims to be */
	HWT_ERR_UNSUPPORTED, /* the input is valid, but beyond us */
	HWT_ERR_NO_MEMORY,
};

/* Byte offsets into a message. */
struct hwt_span {
	uint16_t start, end;
};

/* What a message reports, as a value, so that a caller can add advice: see base/causes.h. */
struct hwt_cause {
	unsigned kind;		   /* an enum hwt_cause_kind, or 0 if there is none */
	struct hwt_span sentence;  /* the part of the message that states the cause */
	struct hwt_span values[6]; /* what each conversion of its format printed */
};

struct hwt_error {
	char message[1024];
	struct hwt_cause cause;
};

void hwt_error_set(struct hwt_error *err, const char *format, ...) HWT_PRINTF(2);
void hwt_error_set_errno(struct hwt_error *err, const char *format, ...) HWT_PRINTF(2);

/* Puts context in front of the message, and keeps its cause. */
void hwt_error_prefix(struct hwt_error *err, const char *format, ...) HWT_PRINTF(2);

/* These are macros so that static analysis sees that they never yield HWT_OK. */
#define hwt_fail(err, status, ...) (hwt_error_set(err, __VA_ARGS__), status)
#define hwt_fail_errno(err, ...) (hwt_error_set_errno(err, __VA_ARGS__), HWT_ERR_SYSTEM)
#define hwt_no_memory(err) hwt_fail(err, HWT_ERR_NO_MEMORY, "out of memory")

/* Passes a failure on to the caller. */
#define HWT_TRY(call)                            \
	do {                                     \
		enum hwt_status tried_ = (call); \
		if (tried_ != HWT_OK)            \
			return tried_;           \
	} while (0)
