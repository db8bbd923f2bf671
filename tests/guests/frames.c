/*
 * Calls probe() under every kind of frame that a debugger must unwind. Tests look for the comments.
 */
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#define FUNCTION __attribute__((noipa)) static

static volatile int counter;
static const char greeting[] = "constant";
static jmp_buf jump;
static sigjmp_buf signal_jump;

FUNCTION void probe(void *argument)
{
	counter += argument != NULL; /* the body of probe */
} /* the end of probe */

FUNCTION int add_three(int number)
{
	int sum = number + 1; /* the first line of add_three */

	probe((void *)greeting); /* the call in add_three */
	sum += 2;		 /* the last line of add_three */
	return sum;		 /* the return of add_three */
}

FUNCTION void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		probe(NULL);
	counter++;
}

FUNCTION void tail_second(void)
{
	probe(NULL);
}

FUNCTION void tail_first(void)
{
	counter++;
	tail_second();
}

static inline __attribute__((always_inline)) void inlined(void)
{
	probe(NULL);
	counter++;
}

/* Its size is not known, so it has a frame pointer. */
FUNCTION void variable_frame(size_t size)
{
	probe(alloca(size));
	recurse(1);
}

/* On x86-64 its frame address is found by a DWARF expression. */
FUNCTION void realigned_frame(size_t size, int a, int b, int c, int d, int e, int on_stack)
{
	_Alignas(64) char aligned[64];

	probe(alloca(size));
	probe(aligned);
	variable_frame(size);
	counter += a + b + c + d + e + on_stack;
}

FUNCTION int compare(const void *a, const void *b)
{
	probe(NULL);
	return *(const int *)a - *(const int *)b;
}

FUNCTION void handler(int number)
{
	probe(NULL);
	if (number == SIGUSR1)
		raise(SIGUSR2);
	if (number == SIGSEGV)
		siglongjmp(signal_jump, 1);
	counter++;
}

FUNCTION void fault(volatile int *nowhere)
{
	*nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
}

FUNCTION void take_signals(size_t size, int faults)
{
	signal(SIGUSR1, handler);
	signal(SIGUSR2, handler);
	signal(SIGSEGV, handler);
	probe(alloca(size));
	raise(SIGUSR1);
	if (faults && !sigsetjmp(signal_jump, 1))
		fault(NULL);
	probe(NULL);
}

FUNCTION void jump_back(void)
{
	longjmp(jump, 1);
}

FUNCTION void *in_thread(void *argument)
{
	recurse(2); /* the call in a thread */
	return argument;
}

int main(int argc, char **argv)
{
	int numbers[] = { 2, 1 };
	pthread_t thread;

	add_three(argc); /* the call of add_three */
	recurse(3);	 /* the call of recurse */
	tail_first();	 /* the call of tail_first */
	inlined();
	realigned_frame(32, 1, 2, 3, 4, 5, 6);
	qsort(numbers, 2, sizeof(*numbers), compare);
	take_signals(48, argc > 1);
	if (!setjmp(jump))
		jump_back();
	probe(argv);
	if (argc > 1 && !pthread_create(&thread, NULL, in_thread, NULL))
		pthread_join(thread, NULL);
	return 0;
}
