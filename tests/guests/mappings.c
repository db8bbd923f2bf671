/* Things that programs do to their mappings. The first argument picks one. */
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define APART __attribute__((noipa))
#define PAGE ((size_t)4096)
#define THREADS 40

#ifdef __x86_64__
static const uint8_t ret = 0xc3;
#else
static const uint32_t ret = 0xd65f03c0;
#endif

extern const char __executable_start[]; // NOLINT(bugprone-reserved-identifier): the linker's

static char *map(void *place, size_t size, int protection, int flags, int fd)
{
	char *memory = mmap(place, size, protection, flags | (place ? MAP_FIXED : 0), fd, 0);

	if (memory == MAP_FAILED)
		exit(1);
	return memory;
}

static char *map_memory(void *place, size_t size)
{
	return map(place, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

static void run(char *code, size_t size)
{
	char *page = code - (uintptr_t)code % PAGE;

	__builtin___clear_cache(code, code + size);
	if (mprotect(page, (size_t)(code + size - page), PROT_READ | PROT_EXEC) != 0)
		exit(1);
	((void (*)(void))code)();
}

/* Like a JIT compiler. The page after each function keeps the kernel from merging them. */
static void pages(int count)
{
	while (count--)
		run(memcpy(map_memory(NULL, 2 * PAGE), &ret, sizeof(ret)), sizeof(ret));
}

APART static void in_file(void)
{
	__asm__ volatile("");
}

/* Runs in_file() in two more mappings of this program, which mmap() did not make executable. */
static void files(const char *program)
{
	size_t offset = (uintptr_t)in_file - (uintptr_t)__executable_start, size = offset + PAGE;
	char *first = map(NULL, size, PROT_READ, MAP_PRIVATE, open(program, O_RDONLY));
	char *second = map_memory(NULL, size);

	run(first + offset, sizeof(ret));
	if (mremap(map(NULL, size, PROT_READ, MAP_PRIVATE, open(program, O_RDONLY)), size, size,
		   MREMAP_MAYMOVE | MREMAP_FIXED, second) != second)
		exit(1);
	run(second + offset, sizeof(ret));
}

static __thread sigjmp_buf escape;

static void on_fault(int number)
{
	siglongjmp(escape, number);
}

APART static void store_four(volatile int *volatile *places)
{
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): one is null, to cause a fault
	*places[0] = *places[1] = *places[2] = *places[3] = 0;
}

/* Faults at each store of one block in turn. */
static void *fault_everywhere(void *barrier)
{
	for (volatile int bad = 0; bad < 4; bad++) {
		int good;
		volatile int *volatile places[] = { &good, &good, &good, &good };

		places[bad] = NULL;
		if (!sigsetjmp(escape, 1))
			store_four(places);
	}
	if (barrier)
		pthread_barrier_wait(barrier);
	return NULL;
}

/* After a shared mapping, QEMU would let new threads run the blocks that it has translated. */
static void threads(void)
{
	pthread_t all[THREADS];
	pthread_barrier_t barrier;

	map(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1);
	signal(SIGSEGV, on_fault);
	fault_everywhere(NULL);
	pthread_barrier_init(&barrier, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&all[i], NULL, fault_everywhere, &barrier);
	fault_everywhere(&barrier);
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "pages") == 0)
		pages((int)strtol(argv[2], NULL, 10));
	else if (argc == 2 && strcmp(argv[1], "files") == 0)
		files(argv[0]);
	else if (argc == 2 && strcmp(argv[1], "threads") == 0)
		threads();
	else
		return 2;
	return 0;
}
