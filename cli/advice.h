/* Turns the causes that lower layers report (base/causes.h) into advice that names flags. */
#pragma once

#include "base/notes.h"

struct cli_message {
	char text[HWT_LONGEST_NOTE + 512];
};

/* The message as the user should read it. Always print these in place of the plain text. */
struct cli_message cli_explain(const struct hwt_error *err);
struct cli_message cli_explain_note(const struct hwt_note *note);
hwt_explain_fn cli_put_explained;
