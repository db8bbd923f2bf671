#include "cli/advice.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/causes.h"

/*
 * What the user reads for each cause. $0 stands for the plain sentence that came with the cause,
 * and $1 to $6 for the values in it.
 */
// clang-format off
static const char *const advice[HWT_CAUSE_COUNT] = {
	/* Opening a recording */

	/* Decoding and analysis */
	[HWT_CAUSE_TOO_MANY_STACKS] = "$0; choose a part with --time or --tid",

	/* Samples made from trace */

	/* Recording */

	/* Recording under QEMU */
};
// clang-format on

static void append(struct cli_message *message, const char *text, size_t length)
{
	size_t used = strlen(message->text);

	snprintf(message->text + used, sizeof(message->text) - used, "%.*s", (int)length, text);
}

static struct cli_message explain(const char *plain, const struct hwt_cause *cause)
{
	struct cli_message message = { "" };
	const char *wording = advice[cause->kind];

	if (!wording) {
		append(&message, plain, strlen(plain));
		return message;
	}
	append(&message, plain, cause->sentence.start);
	for (const char *c = wording; *c; c++) {
		if (*c == '$' && isdigit((unsigned char)c[1])) {
			int number = *++c - '0';
			struct hwt_span span = number ? cause->values[number - 1] : cause->sentence;

			append(&message, plain + span.start, span.end - span.start);
		} else {
			append(&message, c, 1);
		}
	}
	append(&message, plain + cause->sentence.end, strlen(plain + cause->sentence.end));
	return message;
}

struct cli_message cli_explain(const struct hwt_error *err)
{
	return explain(err->message, &err->cause);
}

struct cli_message cli_explain_note(const struct hwt_note *note)
{
	return explain(note->text, &note->cause);
}
