/* Things that the user should hear of, collected by any layer and printed by cli/. */
#pragma once

#include "base/vec.h"

enum hwt_note_level {
	HWT_NOTE_DETAIL,  /* shown with -v */
	HWT_NOTE_NOTICE,  /* always shown */
	HWT_NOTE_WARNING, /* the result may be incomplete or wrong: --strict fails */
};

struct hwt_note {
	enum hwt_note_level level;
	char *text; /* owned */
};

struct hwt_notes {
	HWT_VEC(struct hwt_note) list;
	size_t omitted; /* notes beyond the limit, or for which there was no memory */
	size_t shown;	/* for the printer: how many it has dealt with */
	bool has_warning;
};

/* A repeated note is kept once. */
void hwt_note(struct hwt_notes *notes, enum hwt_note_level level, const char *format, ...)
	HWT_PRINTF(3);

void hwt_notes_fini(struct hwt_notes *notes);
