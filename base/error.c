#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void hwt_error_set(struct hwt_error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	err->cause.kind = 0;
}

void hwt_error_set_errno(struct hwt_error *err, const char *format, ...)
{
	const char *reason = strerror(errno);
	va_list args;

	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	err->cause.kind = 0;

	size_t used = strlen(err->message);
	snprintf(err->message + used, sizeof(err->message) - used, ": %s", reason);
}

static void shift(struct hwt_span *span, size_t by, size_t limit)
{
	span->start = (uint16_t)hwt_min(span->start + by, limit);
	span->end = (uint16_t)hwt_min(span->end + by, limit);
}

void hwt_error_prefix(struct hwt_error *err, const char *format, ...)
{
	struct hwt_error inner = *err;
	va_list args;

	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);

	size_t used = strlen(err->message);
	snprintf(err->message + used, sizeof(err->message) - used, "%s", inner.message);
	if (!err->cause.kind)
		return;

	size_t length = strlen(err->message);
	shift(&err->cause.sentence, used, length);
	for (size_t i = 0; i < HWT_COUNT(err->cause.values); i++)
		shift(&err->cause.values[i], used, length);
}
