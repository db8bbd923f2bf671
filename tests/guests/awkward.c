/* Things that real programs do to their own flow. The first argument picks one. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static sigjmp_buf escape;
static volatile sig_atomic_t handled;
static volatile int scratch[4];
static volatile int *volatile nowhere;
static char **arguments;

APART static void handler(int number)
{
	(void)number;
	handled++;
}

APART static void escaping_handler(int number)
{
	siglongjmp(escape, number);
}

/* One block with several stores, of which the third faults. */
APART static void fault(void)
{
	volatile int *bad = nowhere;

	scratch[0] = 1;
	scratch[1] = 2;
#ifdef __x86_64__
	__asm__ volatile(".globl faulting_store\nfaulting_store: movl $3, (%0)"
			 :
			 : "r"(bad)
			 : "memory");
#else
	__asm__ volatile(".globl faulting_store\nfaulting_store: str wzr, [%0]"
			 :
			 : "r"(bad)
			 : "memory");
#endif
	scratch[2] = 4;
	scratch[3] = 5;
}

static int signals(void)
{
	void (*volatile called)(int) = handler;

	signal(SIGUSR1, handler);
	for (int i = 0; i < 5; i++) {
		raise(SIGUSR1);
		called(0);
	}
	return handled != 10;
}

static int timer(void)
{
	struct itimerval often = { { 0, 1000 }, { 0, 1000 } }, never = { { 0, 0 }, { 0, 0 } };
	char text[64];

	signal(SIGALRM, handler);
	setitimer(ITIMER_REAL, &often, NULL);
	for (unsigned i = 0; handled < 50; i++) {
		snprintf(text, sizeof(text), "%u %x", i, i);
		scratch[0] = (int)strlen(text);
	}
	return setitimer(ITIMER_REAL, &never, NULL);
}

static int caught_faults(void)
{
	signal(SIGSEGV, escaping_handler);
	for (volatile int i = 0; i < 5; i++) {
		if (!sigsetjmp(escape, 1))
			fault();
	}
	return 0;
}

static int crash(void)
{
	fault();
	return 0;
}

static void *crash_here(void *unused)
{
	fault();
	return unused;
}

static int thread_crash(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, crash_here, NULL) || pthread_join(thread, NULL);
}

static int aborts(void)
{
	abort();
}

APART static int descend(int depth)
{
	if (depth < 0)
		return 0;
	if (!depth)
		siglongjmp(escape, 1);
	scratch[0] = descend(depth - 1);
	return depth;
}

static int long_jumps(void)
{
	for (volatile int i = 0; i < 100; i++) {
		if (!sigsetjmp(escape, 0))
			descend(i);
	}
	return 0;
}

APART static void in_child(void)
{
	scratch[0]++;
}

/* The last child dies without a word, and only its parent hears of it. */
static int forks(void)
{
	for (int i = 0; i < 3; i++) {
		if (fork() != 0)
			continue;
		in_child();
		if (i == 2)
			fault();
		_exit(0);
	}
	while (wait(NULL) > 0)
		continue;
	return 0;
}

static int libraries(void)
{
	for (char **path = arguments; *path; path++) {
		void *library = dlopen(*path, RTLD_NOW);
		void (*entry)(void) = library ? (void (*)(void))dlsym(library, "entry") : NULL;

		if (!entry)
			return 1;
		printf("%#lx\n", (unsigned long)((uintptr_t)entry >> 12));
		entry();
		dlclose(library);
	}
	return 0;
}

/* Writes ever longer functions over one another. */
static int generated(void)
{
#ifdef __x86_64__
	const uint8_t nop = 0x90, ret = 0xc3;
#else
	const uint32_t nop = 0xd503201f, ret = 0xd65f03c0;
#endif
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t nops = 0; nops < 10 && page != MAP_FAILED; nops++) {
		for (size_t i = 0; i <= nops; i++)
			memcpy(page + i * sizeof(nop), i < nops ? &nop : &ret, sizeof(nop));
		__builtin___clear_cache(page, page + 4096);
		((void (*)(void))page)();
	}
	return page == MAP_FAILED;
}

static int execs(void)
{
	execv("/no/such/program", arguments);
	execv(arguments[0], arguments);
	return 1;
}

static int waits(void)
{
	puts("ready");
	fflush(stdout);
	return pause();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} cases[] = {
		{ "signals", signals },
		{ "timer", timer },
		{ "caught-faults", caught_faults },
		{ "crash", crash },
		{ "thread-crash", thread_crash },
		{ "abort", aborts },
		{ "longjmp", long_jumps },
		{ "fork", forks },
		{ "dlopen", libraries },
		{ "generated", generated },
		{ "exec", execs },
		{ "wait", waits },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++) {
		arguments = argv + 2;
		if (strcmp(argv[1], cases[i].name) == 0)
			return cases[i].run();
	}
	return 2;
}
