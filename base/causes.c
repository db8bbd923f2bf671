#include "base/causes.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* How many bytes the format prints before it reaches `end`; at most `limit`. */
static uint16_t printed_before(const char *format, const char *end, va_list args, size_t limit)
{
	char head[1024];
	va_list copy;

	snprintf(head, sizeof(head), "%.*s", (int)(end - format), format);
	va_copy(copy, args);
	int length = vsnprintf(NULL, 0, head, copy);
	va_end(copy);
	return (uint16_t)hwt_min((size_t)length, limit);
}

/* Formats the message, and finds where each conversion's value is in it. */
static struct hwt_cause format_message(char *text, size_t size, enum hwt_cause_kind kind,
				       const char *format, va_list args)
{
	struct hwt_cause cause = { .kind = kind };
	size_t count = 0;

	for (const char *at = format; count < HWT_COUNT(cause.values) && (at = strchr(at, '%'));) {
		const char *end = strpbrk(at + 1, "%aAcdeEfFgGiopsuxX") + 1;

		if (end[-1] != '%')
			cause.values[count++] =
				(struct hwt_span){ printed_before(format, at, args, size - 1),
						   printed_before(format, end, args, size - 1) };
		at = end;
	}
	vsnprintf(text, size, format, args);
	cause.sentence.end = (uint16_t)strlen(text);
	return cause;
}

void hwt_error_set_for(struct hwt_error *err, enum hwt_cause_kind kind, const char *format, ...)
{
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	err->cause = format_message(err->message, sizeof(err->message), kind, format, args);
	va_end(args);
	errno = saved_errno;
}

void hwt_error_add_errno(struct hwt_error *err)
{
	size_t used = strlen(err->message);

	snprintf(err->message + used, sizeof(err->message) - used, ": %s", strerror(errno));
}

void hwt_note_for(struct hwt_notes *notes, enum hwt_note_level level, enum hwt_cause_kind kind,
		  const char *format, ...)
{
	char text[HWT_LONGEST_NOTE];
	va_list args;

	va_start(args, format);
	struct hwt_cause cause = format_message(text, sizeof(text), kind, format, args);
	va_end(args);
	hwt_note_text(notes, level, text, &cause);
}
