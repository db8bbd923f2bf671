/* Calls that differ in known ways, for --call and diff. The argument chooses which. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa)) static
#define CALL(call)                    \
	do {                          \
		call;                 \
		__asm__ volatile(""); \
	} while (0)

static volatile int sink;

FUNCTION void spin(int rounds)
{
	for (int i = 0; i < rounds; i++) /* the loop of spin */
		sink++;
}

FUNCTION void odd_bucket(void)
{
	sink++;
}

FUNCTION void rebuild(void)
{
	CALL(spin(5000));
}

FUNCTION void store(int number)
{
	if (number == 77) /* the parting that matters */
		CALL(rebuild());
	CALL(spin(10));
}

/* Most numbers are even, so the median request first parts from the slow one over a trifle. */
FUNCTION void request(int number)
{
	if (number % 2 && number > 60) /* the first parting */
		CALL(odd_bucket());
	CALL(store(number));
}

FUNCTION void requests(void)
{
	for (int i = 0; i < 100; i++)
		CALL(request(i));
}

/* Only the number of rounds of the inner loop differs. */
FUNCTION void rows(int length)
{
	for (int row = 0; row < 20; row++)
		CALL(spin(row == 3 ? length : 5));
}

FUNCTION void loops(void)
{
	for (int i = 0; i < 5; i++)
		CALL(rows(i == 2 ? 1005 : 5));
}

FUNCTION void descend(int depth)
{
	if (depth) /* the end of the recursion */
		CALL(descend(depth - 1));
	CALL(spin(3));
}

FUNCTION void recursion(void)
{
	CALL(descend(4));
}

FUNCTION void handler(int number)
{
	CALL(spin(100 * number));
}

/* Signal 0 is not delivered. */
FUNCTION void interrupted(pid_t self, int number)
{
	CALL(kill(self, number));
	CALL(spin(10));
}

FUNCTION void signals(void)
{
	signal(SIGUSR1, handler);
	kill(getpid(), 0);
	for (int i = 0; i < 5; i++)
		CALL(interrupted(getpid(), i == 3 ? SIGUSR1 : 0));
}

FUNCTION void wait_or_work(int number)
{
	if (number == 1)
		CALL(spin(2000));
	if (number == 3) /* the parting that takes time */
		CALL(nanosleep(&(struct timespec){ .tv_nsec = 300000000 }, NULL));
}

FUNCTION void waits(void)
{
	for (int i = 0; i < 5; i++)
		CALL(wait_or_work(i));
}

static ucontext_t scheduler, task;

FUNCTION void in_parts(int rounds)
{
	for (int i = 0; i < 3; i++) {
		CALL(spin(rounds));
		CALL(swapcontext(&task, &scheduler));
	}
}

FUNCTION void run_task(void)
{
	CALL(in_parts(10));
	CALL(in_parts(100));
}

FUNCTION void *schedule(void *unused)
{
	CALL(swapcontext(&scheduler, &task));
	CALL(odd_bucket());
	return unused;
}

/* Each part of the task runs on a new thread. */
FUNCTION void coroutines(void)
{
	static char stack[65536];

	getcontext(&task);
	task.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	task.uc_link = &scheduler;
	makecontext(&task, run_task, 0);
	for (int i = 0; i < 7; i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, schedule, NULL) == 0)
			pthread_join(thread, NULL);
	}
}

FUNCTION void tail_caller(int number)
{
	sink++;
	store(number);
}

static inline __attribute__((always_inline)) void inlined(int number)
{
	sink++;
	if (number == 77) /* the inlined parting */
		CALL(rebuild());
	sink++;
}

FUNCTION void inliner(int number)
{
	CALL(odd_bucket());
	inlined(number);
	CALL(odd_bucket());
}

FUNCTION void optimized(void)
{
	for (int i = 70; i < 80; i++) {
		CALL(tail_caller(i));
		CALL(inliner(i));
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { { "requests", requests },	 { "loops", loops }, { "recursion", recursion },
		      { "signals", signals },	 { "waits", waits }, { "coroutines", coroutines },
		      { "optimized", optimized } };

	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (strcmp(argv[1], cases[i].name) == 0)
			CALL(cases[i].run());
	}
	return 0;
}
