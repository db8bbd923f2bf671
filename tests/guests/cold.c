/*
 * Compiled once for each -DCALLER=name, so that several files have a `helper` with a cold part.
 * A helper is called ROUNDS times, and takes its unlikely path once.
 */
#ifndef CALLER
#define CALLER first
#define ROUNDS 10
#endif
#ifndef LINKAGE
#define LINKAGE static
#endif

static volatile int sink;

static __attribute__((cold, noipa)) void rare(void)
{
	sink++;
}

LINKAGE __attribute__((noipa)) int helper(int round)
{
	if (round == ROUNDS - 1) {
		rare();
		sink += ROUNDS;
	}
	return sink + round;
}

__attribute__((noipa)) void CALLER(void)
{
	for (int round = 0; round < ROUNDS; round++)
		sink = helper(round);
}
