#include "base/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MOST_NOTES 100

void hwt_note(struct hwt_notes *notes, enum hwt_note_level level, const char *format, ...)
{
	char text[HWT_LONGEST_NOTE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	hwt_note_text(notes, level, text, NULL);
}

void hwt_note_text(struct hwt_notes *notes, enum hwt_note_level level, const char *text,
		   const struct hwt_cause *cause)
{
	struct hwt_note added = { .level = level };

	if (cause)
		added.cause = *cause;
	notes->has_warning |= level == HWT_NOTE_WARNING;
	hwt_vec_each(note, &notes->list) {
		if (strcmp(note->text, text) == 0 && note->cause.kind == added.cause.kind)
			return;
	}

	added.text = notes->list.count < MOST_NOTES ? strdup(text) : NULL;
	if (!added.text || !hwt_vec_push(&notes->list, added)) {
		free(added.text);
		notes->omitted++;
	}
}

void hwt_notes_fini(struct hwt_notes *notes)
{
	hwt_vec_each(note, &notes->list)
		free(note->text);
	hwt_vec_fini(&notes->list);
}
