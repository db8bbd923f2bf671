/*
 * Inlined functions and tail calls, to be built with -O2. Each WORK(n) is n instructions.
 * Lines that say "never" do not run, though an optimiser may run their instructions.
 */
#define INLINED static inline __attribute__((always_inline))
#define FUNCTION __attribute__((noinline))
#define WORK(n) __asm__ volatile(".rept " #n "\nnop\n.endr" ::: "memory")

#ifndef ROUNDS
#define ROUNDS 100
#endif

volatile int rounds = ROUNDS, zero, sink;

FUNCTION void leaf(void)
{
	WORK(7);
}

INLINED void inner(void)
{
	WORK(30);
	leaf();
	WORK(10);
}

INLINED void middle(void)
{
	WORK(20);
	inner();
	WORK(5);
}

/* It is inlined once, and also called through a pointer. */
INLINED void both(void)
{
	WORK(11);
}

void (*volatile pointer)(void) = both;

FUNCTION void outer(void)
{
	WORK(2);
	middle();
	both();
	WORK(2);
}

FUNCTION void respond(void)
{
	WORK(50);
}

INLINED void finish(void)
{
	WORK(3);
	respond();
}

FUNCTION void handler(void)
{
	WORK(4);
	finish();
}

void pong(int left);

FUNCTION void ping(int left)
{
	WORK(1);
	if (left)
		pong(left - 1);
}

FUNCTION void pong(int left)
{
	WORK(1);
	ping(left);
}

INLINED int unused(int x)
{
	return x * 5 + sink; /* never */
}

FUNCTION int pick(int x, int y)
{
	if (__builtin_expect_with_probability(y > 1000, 1, 0.5))
		x = y + 7; /* never */
	return x;
}

FUNCTION int choose(int x, int y)
{
	int result = pick(x, y);

	if (y == 77) {
		sink = unused(x); /* never */
		result = 1;	  /* never */
	}
	return result;
}

int main(void)
{
	for (int i = rounds; i; i--) {
		outer();
		pointer();
		handler();
		sink = choose(i, zero);
	}
	ping(10 * rounds);
	return 0;
}
