/*
 * Overwrites its own return addresses after a long run, and so crashes. Tests look for the
 * comments.
 */
#include <stddef.h>

#define FUNCTION __attribute__((noinline)) static

static volatile size_t length = 256;

FUNCTION void fill(volatile char *bytes)
{
	for (size_t i = 0; i < length; i++)
		bytes[i] = i % 8 < 4 ? 0x40 : 0;
}

FUNCTION void victim(void)
{
	char small[8];

	fill(small); /* the call of fill */
} /* the return of victim */

FUNCTION void parse(void)
{
	victim(); /* the call of victim */
} /* the return of parse */

FUNCTION void store(volatile int *nowhere)
{
	*nowhere = 1; /* the fault */ // NOLINT(clang-analyzer-core.NullDereference)
}

int main(int argc, char **argv)
{
	(void)argv;
	for (volatile int i = 0; i < 300000; i++)
		continue;
	if (argc > 1)
		store(NULL); /* the call of store */
	parse();	     /* the call of parse */
	return 0;
}
