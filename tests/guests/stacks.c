/* Calls probe() from known stacks, after each way of leaving a frame. The argument chooses one. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa)) static
#define NO_TAIL_CALL() __asm__ volatile("")
#define CALL(call)              \
	do {                    \
		call;           \
		NO_TAIL_CALL(); \
	} while (0)

static jmp_buf landing;
static sigjmp_buf signal_landing;
static ucontext_t scheduler, tasks[2];

FUNCTION void probe(void)
{
	NO_TAIL_CALL();
}

FUNCTION void tail_called(void)
{
	CALL(probe());
}
FUNCTION void tail_caller(void)
{
	CALL(probe());
	tail_called();
}
FUNCTION void tail(void)
{
	CALL(tail_caller());
	CALL(probe());
}

FUNCTION int compare(const void *a, const void *b)
{
	CALL(probe());
	return a < b;
}
FUNCTION void library(void)
{
	int pair[2] = { 1, 2 };

	for (int i = 0; i < 2; i++) /* first through the loader's resolver, and then directly */
		CALL(qsort(pair, 2, sizeof(*pair), compare));
	CALL(getppid());
	CALL(probe());
}

FUNCTION void descend(int depth)
{
	CALL(depth ? descend(depth - 1) : probe());
}
FUNCTION void recursion(void)
{
	CALL(descend(3));
	CALL(probe());
}

FUNCTION void handler(int number)
{
	(void)number;
	CALL(probe());
}
FUNCTION void escape(int number)
{
	siglongjmp(signal_landing, number);
}
FUNCTION void fault(volatile int *nowhere)
{
	*nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
}
FUNCTION void signals(void)
{
	signal(SIGUSR1, handler);
	signal(SIGSEGV, escape);
	for (volatile int i = 0; i < 100; i++) {
		CALL(kill(getpid(), SIGUSR1));
		if (!sigsetjmp(signal_landing, 1))
			CALL(fault(NULL));
		CALL(probe());
	}
}

FUNCTION void dive(int depth)
{
	if (depth > 0)
		CALL(dive(depth - 1));
	else if (!depth)
		longjmp(landing, 1);
}
FUNCTION void jumps(void)
{
	for (volatile int i = 0; i < 1000; i++) {
		if (!setjmp(landing))
			CALL(dive(5));
		CALL(probe());
	}
}

FUNCTION void yield(int task)
{
	CALL(swapcontext(&tasks[task], &scheduler));
	CALL(probe());
}
FUNCTION void first_task(void)
{
	for (int i = 0; i < 100; i++)
		CALL(yield(0));
}
FUNCTION void second_task(void)
{
	for (int i = 0; i < 100; i++)
		CALL(yield(1));
}
FUNCTION void coroutines(void)
{
	static char stacks[2][65536];

	for (int i = 0; i < 2; i++) {
		getcontext(&tasks[i]);
		tasks[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		tasks[i].uc_link = &scheduler;
		makecontext(&tasks[i], i ? second_task : first_task, 0);
	}
	for (int i = 0; i < 202; i++) {
		CALL(swapcontext(&scheduler, &tasks[i % 2]));
		CALL(probe());
	}
}

FUNCTION void spin(int rounds)
{
	for (volatile int i = 0; i < rounds; i++)
		NO_TAIL_CALL();
}
FUNCTION void inner(void)
{
	CALL(spin(400000));
	CALL(probe());
}
FUNCTION void outer(void)
{
	CALL(inner());
	CALL(probe());
}
FUNCTION void deep(void)
{
	CALL(outer());
	CALL(probe());
}

FUNCTION void slow_path(void)
{
	CALL(spin(100000));
	CALL(nanosleep(&(struct timespec){ .tv_nsec = 300000000 }, NULL));
}
FUNCTION void request(int number)
{
	CALL(spin(200));
	if (number == 617)
		CALL(slow_path());
}
FUNCTION void requests(void)
{
	for (int i = 0; i < 1000; i++)
		CALL(request(i));
}

/* Each of the 2^21 - 1 calls has a stack of its own. */
FUNCTION void right(int depth);
FUNCTION void left(int depth)
{
	if (depth) {
		CALL(left(depth - 1));
		CALL(right(depth - 1));
	}
}
FUNCTION void right(int depth)
{
	if (depth) {
		CALL(right(depth - 1));
		CALL(left(depth - 1));
	}
}
FUNCTION void branching(void)
{
	CALL(left(20));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { { "tail", tail },		  { "library", library },
		      { "recursion", recursion }, { "signals", signals },
		      { "jumps", jumps },	  { "coroutines", coroutines },
		      { "deep", deep },		  { "requests", requests },
		      { "branching", branching } };

	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (strcmp(argv[1], cases[i].name) == 0)
			CALL(cases[i].run());
	}
	return 0;
}
