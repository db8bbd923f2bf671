/* Warnings and notices for the user. Any layer collects them, and cli/ prints them. */
#pragma once

#include "base/vec.h"

enum hwt_note_level {
	HWT_NOTE_DETAIL,  /* shown only on request */
	HWT_NOTE_NOTICE,  /* always shown */
	HWT_NOTE_WARNING, /* the result may be incomplete or wrong */
};

struct hwt_note {
	enum hwt_note_level level;
	char *text; /* owned */
	struct hwt_cause cause;
};

#define HWT_LONGEST_NOTE 2048

struct hwt_notes {
	HWT_VEC(struct hwt_note) list;
	size_t omitted; /* notes beyond the limit, or for which there was no memory */
	size_t shown;	/* for the printer: how many it has dealt with */
	bool has_warning;
};

/* A repeated note is kept once. */
void hwt_note(struct hwt_notes *notes, enum hwt_note_level level, const char *format, ...)
	HWT_PRINTF(3);

/* The same for a finished message. `cause` may be NULL. */
void hwt_note_text(struct hwt_notes *notes, enum hwt_note_level level, const char *text,
		   const struct hwt_cause *cause);

/* Turns an error that the work can survive into a warning, and keeps its cause. */
static inline void hwt_note_error(struct hwt_notes *notes, const struct hwt_error *err)
{
	hwt_note_text(notes, HWT_NOTE_WARNING, err->message, &err->cause);
}

void hwt_notes_fini(struct hwt_notes *notes);

/* Appends a message with the caller's advice for its cause, for code that stores it in a file. */
struct hwt_buffer;
typedef void hwt_explain_fn(struct hwt_buffer *out, const char *text,
			    const struct hwt_cause *cause);
