/*
 * The workloads of `hwtrace test`.      usage: exercise KIND THREADS [FIRST_CPU [LAST_CPU]]
 *
 * Each thread prints its ID and its own number of rounds, and then runs them. selftest/cases.c has
 * the branch counts that follow from that. With CPUs, the program starts anew on the first, so
 * that its exec happens there, and then moves to the last.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MOST_THREADS 64
#define BLOCK_SIZE 16384
#define KEPT_WHOLE __attribute__((noipa))

#define FUNCTION(name, body)                                                                 \
	__asm__(".text\n.type " #name ", %function\n" #name ":\n" body "\nret\n.size " #name \
		", . - " #name)

void pure_loop(long rounds);
void unrolled_loop(long rounds);

/* pure_loop skips one instruction in three rounds of four. */
#ifdef __aarch64__
FUNCTION(pure_loop, "1: tst x0, 3\nb.ne 2f\nnop\n2: subs x0, x0, 1\nb.ne 1b");
FUNCTION(unrolled_loop, "1: .rept 500\nadd x1, x1, 1\n.endr\nsubs x0, x0, 1\nb.ne 1b");
#else
FUNCTION(pure_loop, "1: test $3, %dil\njnz 2f\nnop\n2: dec %rdi\njnz 1b");
FUNCTION(unrolled_loop, "1: .rept 500\ninc %rsi\n.endr\ndec %rdi\njnz 1b");
#endif

static KEPT_WHOLE char copy_block(char *to, const char *from, size_t size)
{
	memcpy(to, from, size);
	return to[size / 2];
}

static void copy_loop(long rounds)
{
	char from[BLOCK_SIZE] = "", to[BLOCK_SIZE];

	while (rounds--)
		copy_block(to, from, BLOCK_SIZE);
}

static long milliseconds_used(void)
{
	struct timespec used = { 0 };

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

/* For sampling: a fifth of a second of CPU time, two calls deep. */
static KEPT_WHOLE long spin_inner(long rounds)
{
	long end = milliseconds_used() + 200;

	while (milliseconds_used() < end) {
		for (volatile long i = 0; i < 100 * rounds; i++)
			continue;
	}
	return end;
}

static KEPT_WHOLE void spin_outer(long rounds)
{
	if (spin_inner(rounds) < 0)
		abort();
}

static const struct kind {
	const char *name;
	void (*run)(long rounds);
	long rounds;
} kinds[] = {
	{ "loop", pure_loop, 2000 },
	{ "unrolled", unrolled_loop, 200 },
	{ "memcpy", copy_loop, 8 },
	{ "spin", spin_outer, 2000 },
}, *kind;

static void *run_thread(void *number)
{
	long rounds = kind->rounds + 4 * (long)number;

	dprintf(STDOUT_FILENO, "%d %ld\n", gettid(), rounds);
	kind->run(rounds);
	return NULL;
}

static int move_to(const char *cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(strtoul(cpu, NULL, 10), &only);
	return sched_setaffinity(0, sizeof(only), &only);
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	pthread_t threads[MOST_THREADS];

	for (size_t i = 0; argc > 2 && i < sizeof(kinds) / sizeof(*kinds); i++)
		kind = strcmp(argv[1], kinds[i].name) == 0 ? &kinds[i] : kind;
	if (!kind || count < 1 || count > MOST_THREADS || (argc > 3 && move_to(argv[3]) != 0))
		return 2;
	if (argc > 4)
		return execl(argv[0], argv[0], argv[1], argv[2], argv[4], NULL);

	for (long i = 1; i < count; i++) {
		if (pthread_create(&threads[i], NULL, run_thread, (void *)i) != 0)
			return 1;
	}
	run_thread(NULL);
	for (long i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
