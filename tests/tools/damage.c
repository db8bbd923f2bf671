/*
 * damage SEED FROM UNTIL COUNT < IN > OUT
 *
 * Copies a file, with COUNT of the bytes from offset FROM up to UNTIL changed at random.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t next_random(uint64_t *seed)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return *seed >> 24;
}

int main(int argc, char **argv)
{
	static uint8_t bytes[1 << 24];
	size_t size = fread(bytes, 1, sizeof(bytes), stdin);

	if (argc != 5)
		return 2;

	uint64_t seed = strtoull(argv[1], NULL, 0), from = strtoull(argv[2], NULL, 0),
		 until = strtoull(argv[3], NULL, 0);
	if (from >= until || until > size)
		return 2;
	for (long left = strtol(argv[4], NULL, 0); left > 0; left--) {
		uint64_t at = from + next_random(&seed) % (until - from);

		bytes[at] = (uint8_t)next_random(&seed);
	}
	return fwrite(bytes, 1, size, stdout) != size;
}
