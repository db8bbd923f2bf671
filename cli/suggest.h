/* Guesses what a mistyped word was meant to be. */
#pragma once

#include "base/cursor.h"

/* Set `typed`, zero the rest, and offer each valid word. The first of the nearest wins. */
struct cli_guess {
	struct hwt_cursor typed;
	const char *best; /* NULL if none is near */
	size_t distance;  /* of `best` from `typed`, in edits */
};

void cli_guess_offer(struct cli_guess *guess, const char *word);
