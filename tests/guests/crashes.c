/* Dies in the way that its first argument names. Tests look for the comments. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define FUNCTION __attribute__((noipa)) static
#else
#define FUNCTION __attribute__((noinline)) static
#endif
#define INLINED __attribute__((always_inline)) static inline
#define NO_TAIL_CALL() __asm__ volatile("")

static int *volatile nowhere = (int *)24;
static volatile int started, counter;
static sigjmp_buf recovery;

INLINED void store(volatile int *place)
{
	counter++;
	*place = 1; /* the fault */
	counter++;
}

FUNCTION void segv(void)
{
	store(nowhere);
}

FUNCTION void illegal(void)
{
	counter++;
#ifdef __x86_64__
	__asm__ volatile("ud2");
#else
	__asm__ volatile("udf 0");
#endif
	counter++;
}

FUNCTION void breakpoint(void)
{
#ifdef __x86_64__
	__asm__ volatile("int3");
#else
	__asm__ volatile("brk 0");
#endif
	counter++;
}

FUNCTION void aborts(void)
{
	abort();
}

FUNCTION void overflow(void) // NOLINT(misc-no-recursion)
{
	if (!counter)
		overflow();
	NO_TAIL_CALL();
}

FUNCTION void call(void (*function)(void))
{
	function(); /* the bad call */ // NOLINT(clang-analyzer-core.CallAndMessage)
	NO_TAIL_CALL();
}

FUNCTION void jump(void (*function)(void))
{
	function(); /* the bad jump */
}

FUNCTION void pointer(void)
{
	call((void (*)(void))0x414141414140);
	NO_TAIL_CALL();
}

FUNCTION void null(void)
{
	call(NULL);
	NO_TAIL_CALL();
}

FUNCTION void tail(void)
{
	jump((void (*)(void))0x414141414140);
	NO_TAIL_CALL();
}

/* The pointer cannot be loaded, so on x86 it is the call itself that faults. */
FUNCTION void table(void)
{
	(*(void (**)(void))nowhere)();
	NO_TAIL_CALL();
}

/* ---- Handlers ---- */

static void recover(int signal)
{
	siglongjmp(recovery, signal);
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static void give_up(int signal)
{
	(void)signal;
	abort();
}

FUNCTION void caught(void)
{
	signal(SIGSEGV, recover);
	if (!sigsetjmp(recovery, 1))
		segv();
	if (!sigsetjmp(recovery, 1))
		pointer();
}

FUNCTION void reraised(void)
{
	signal(SIGSEGV, raise_again);
	segv();
	NO_TAIL_CALL();
}

FUNCTION void reraised_pointer(void)
{
	signal(SIGSEGV, raise_again);
	pointer();
	NO_TAIL_CALL();
}

FUNCTION void reraised_at_once(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = raise_again, .sa_flags = SA_NODEFER },
		  NULL);
	segv();
	NO_TAIL_CALL();
}

FUNCTION void caught_then_raised(void)
{
	caught();
	raise_again(SIGSEGV);
	NO_TAIL_CALL();
}

FUNCTION void handler_aborts(void)
{
	signal(SIGSEGV, give_up);
	segv();
	NO_TAIL_CALL();
}

/* ---- Threads and processes ---- */

static void *spin(void *unused)
{
	for (__atomic_add_fetch(&started, 1, __ATOMIC_RELAXED);;)
		counter++;
	return unused;
}

static void *culprit(void *unused)
{
	printf("%d\n", gettid());
	fflush(stdout);
	segv();
	return unused;
}

static void start_busy_threads(void)
{
	pthread_t thread;

	for (int i = 0; i < 2; i++)
		pthread_create(&thread, NULL, spin, NULL);
	while (started < 2)
		continue;
}

FUNCTION void threads(void)
{
	pthread_t thread;

	start_busy_threads();
	pthread_create(&thread, NULL, culprit, NULL);
	spin(NULL);
}

FUNCTION void child(void)
{
	if (!fork())
		culprit(NULL);
	wait(NULL);
}

/* A child sends the signal once this is busy. */
static void get_killed(int signal)
{
	volatile int *is_busy =
		mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (fork()) {
		for (;;)
			*is_busy = 1;
	}
	while (!*is_busy)
		usleep(100);
	kill(getppid(), signal);
}

FUNCTION void outside_term(void)
{
	get_killed(SIGTERM);
}

FUNCTION void outside_segv(void)
{
	signal(SIGSEGV, raise_again);
	get_killed(SIGSEGV);
}

int main(int argc, char **argv)
{
#define WAY(name)           \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*function)(void);
	} ways[] = { WAY(segv),
		     WAY(illegal),
		     WAY(breakpoint),
		     WAY(aborts),
		     WAY(overflow),
		     WAY(pointer),
		     WAY(null),
		     WAY(tail),
		     WAY(table),
		     WAY(caught),
		     WAY(reraised),
		     WAY(reraised_pointer),
		     WAY(reraised_at_once),
		     WAY(caught_then_raised),
		     WAY(handler_aborts),
		     WAY(threads),
		     WAY(start_busy_threads),
		     WAY(child),
		     WAY(outside_term),
		     WAY(outside_segv) };

	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (strcmp(argv[1], ways[i].name) == 0)
			ways[i].function();
	}
	return 0;
}
