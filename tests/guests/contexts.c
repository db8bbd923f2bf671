/*
 * Reaches work() in many ways, each a different number of times. The tests name each call by how
 * many lines it is below its function's first, so no line may move within a function.
 */
#include <search.h>
#include <signal.h>

#define FUNCTION __attribute__((noinline))
#define TIMES(count) for (volatile int left = count; left; left--)

volatile int sum;

FUNCTION void work(void)
{
	sum++;
}

static inline __attribute__((always_inline)) void inlined(void)
{
	work();
	sum ^= 1;
}

FUNCTION void ends_in_tail_call(void)
{
	sum ^= 2;
	work();
}

FUNCTION void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		work();
	sum ^= 3;
}

void pong(int depth);

FUNCTION void ping(int depth)
{
	pong(depth);
	sum ^= 4;
}

FUNCTION void pong(int depth)
{
	if (depth)
		ping(depth - 1);
	else
		work();
	sum ^= 5;
}

FUNCTION int compare(const void *a, const void *b)
{
	work();
	return a != b;
}

FUNCTION void handle(int signal)
{
	work();
	sum ^= signal;
}

int main(void)
{
	TIMES(2) work();
	TIMES(3) inlined();
	TIMES(5) ends_in_tail_call();
	TIMES(7) descend(1000);
	TIMES(11) ping(1000);
	TIMES(13) lfind("a", "b", &(size_t){ 1 }, 1, compare);
	signal(SIGUSR1, handle);
	TIMES(17) raise(SIGUSR1);
	return 0;
}
