#include "cli/suggest.h"

#include <ctype.h>

#define LONGEST 32

/* How many letters must be added, dropped, changed or swapped to turn `a` into `b`. */
static size_t edit_distance(const uint8_t *a, size_t a_size, const char *b, size_t b_size)
{
	size_t distances[LONGEST + 1][LONGEST + 1];

	for (size_t i = 0; i <= a_size; i++) {
		for (size_t j = 0; j <= b_size; j++) {
			size_t least = i + j;

			if (i && j)
				least = hwt_min(
					distances[i - 1][j - 1] + (tolower(a[i - 1]) != b[j - 1]),
					1 + hwt_min(distances[i - 1][j], distances[i][j - 1]));
			if (i > 1 && j > 1 && tolower(a[i - 1]) == b[j - 2] &&
			    tolower(a[i - 2]) == b[j - 1])
				least = hwt_min(least, distances[i - 2][j - 2] + 1);
			distances[i][j] = least;
		}
	}
	return distances[a_size][b_size];
}

void cli_guess_offer(struct cli_guess *guess, const char *word)
{
	size_t typed = hwt_cursor_left(&guess->typed), length = strlen(word);

	if (typed < 2 || typed > LONGEST || length > LONGEST)
		return;

	bool is_prefix = typed < length && memcmp(guess->typed.at, word, typed) == 0;
	size_t distance = is_prefix ? 1 : edit_distance(guess->typed.at, typed, word, length);

	if (distance <= hwt_max(1, typed / 3) && (!guess->best || distance < guess->distance)) {
		guess->best = word;
		guess->distance = distance;
	}
}
