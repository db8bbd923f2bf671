#include "cli/suggest.h"

#include <ctype.h>

#define LONGEST 32

/* Letters added, dropped, changed or swapped with a neighbour. */
static size_t count_slips(const uint8_t *a, size_t a_size, const char *b, size_t b_size)
{
	size_t slips[LONGEST + 1][LONGEST + 1];

	for (size_t i = 0; i <= a_size; i++) {
		for (size_t j = 0; j <= b_size; j++) {
			size_t least = i + j;

			if (i && j)
				least = hwt_min(slips[i - 1][j - 1] +
							(tolower(a[i - 1]) != b[j - 1]),
						1 + hwt_min(slips[i - 1][j], slips[i][j - 1]));
			if (i > 1 && j > 1 && tolower(a[i - 1]) == b[j - 2] &&
			    tolower(a[i - 2]) == b[j - 1])
				least = hwt_min(least, slips[i - 2][j - 2] + 1);
			slips[i][j] = least;
		}
	}
	return slips[a_size][b_size];
}

void cli_guess_offer(struct cli_guess *guess, const char *word)
{
	size_t typed = hwt_cursor_left(&guess->typed), length = strlen(word);

	if (typed < 2 || typed > LONGEST || length > LONGEST)
		return;

	bool is_start = typed < length && memcmp(guess->typed.at, word, typed) == 0;
	size_t slips = is_start ? 1 : count_slips(guess->typed.at, typed, word, length);

	if (slips <= hwt_max(1, typed / 3) && (!guess->best || slips < guess->slips)) {
		guess->best = word;
		guess->slips = slips;
	}
}
