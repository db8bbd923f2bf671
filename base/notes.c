#include "base/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MOST_NOTES 100

void hwt_note(struct hwt_notes *notes, enum hwt_note_level level, const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	notes->has_warning |= level == HWT_NOTE_WARNING;
	hwt_vec_each(note, &notes->list) {
		if (strcmp(note->text, text) == 0)
			return;
	}

	char *copy = notes->list.count < MOST_NOTES ? strdup(text) : NULL;
	if (!copy || !hwt_vec_push(&notes->list, (struct hwt_note){ level, copy })) {
		free(copy);
		notes->omitted++;
	}
}

void hwt_notes_fini(struct hwt_notes *notes)
{
	hwt_vec_each(note, &notes->list)
		free(note->text);
	hwt_vec_fini(&notes->list);
}
