#include "decoders/sync_search.h"

#define BLOCK_WORDS 32

/* The compiler turns this into vector instructions. */
static bool has_word(struct hwt_cursor *bytes, uint32_t mask, uint32_t wanted)
{
	struct hwt_cursor block = hwt_cursor_split(bytes, BLOCK_WORDS * sizeof(uint32_t));
	uint32_t matches = 0, word;

	for (size_t i = 0; i < BLOCK_WORDS; i++) {
		memcpy(&word, block.at + i * sizeof(word), sizeof(word));
		matches += (word & mask) == wanted;
	}
	return matches;
}

/*
 * The pattern's run covers a whole word wherever it starts. So memmem(), which is several times
 * slower, is needed only around the blocks that have such a word, and for the last few bytes.
 */
size_t hwt_find_sync_pattern(struct hwt_cursor bytes, struct hwt_cursor pattern, uint8_t mask)
{
	const uint32_t every_byte = 0x01010101;
	size_t size = hwt_cursor_left(&pattern);
	uint32_t wanted = (*pattern.at & mask) * every_byte;

	for (struct hwt_cursor rest = bytes; hwt_cursor_left(&rest);) {
		const uint8_t *block = rest.at;

		if (hwt_cursor_left(&rest) < BLOCK_WORDS * sizeof(uint32_t))
			rest.at = rest.end;
		else if (!has_word(&rest, mask * every_byte, wanted))
			continue;

		const uint8_t *from = block - hwt_min((size_t)(block - bytes.at), size);
		const uint8_t *until = rest.at + hwt_min(hwt_cursor_left(&rest), size);
		const uint8_t *found = memmem(from, (size_t)(until - from), pattern.at, size);
		if (found)
			return (size_t)(found - bytes.at);
	}
	return hwt_cursor_left(&bytes);
}
