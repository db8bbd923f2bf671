/*
 * Plays the traced CPU for the test PMU (tests/vm/module), by writing trace to its device.
 * The arguments are steps, run in order:
 *
 *   bytes N          N bytes that mean nothing, as fast as can be
 *   paced N RATE     the same at RATE bytes a second
 *   load ELF DATA    maps a static program, and takes its trace from an emulated recording
 *   replay N         that trace N times, as this thread's and at this time
 *   rest MS          sleeps that long after each replay from now on
 *   kernel ADDRESS   five rounds of the module's loop, which is at ADDRESS
 *   cpu N            moves to that CPU
 *   hit, thread-hit  calls checkpoint(), here or in a new thread
 *   signal N         sends the parent that signal
 *   say TEXT, wait   prints a line, with this thread's ID for any %d; reads one
 */
#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define AUXTRACE_RECORD 71

static int device;
static uint8_t packets[1 << 20];
static size_t packets_size;
static const uint8_t *recorded;
static uint64_t recorded_size;
static int recorded_tid;
static unsigned rest_ms;

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	exit(1);
}

static void put(const void *bytes, size_t size)
{
	require(packets_size + size <= sizeof(packets), "too much trace");
	memcpy(packets + packets_size, bytes, size);
	packets_size += size;
}

static void put_uint(uint64_t value, size_t size)
{
	put(&value, size);
}

static void flush(void)
{
	for (ssize_t done = 0, part; done < (ssize_t)packets_size; done += part)
		require((part = write(device, packets + done, packets_size - done)) > 0, "write");
	packets_size = 0;
}

#ifdef __aarch64__
static void put_time(void)
{
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	put_uint(0x02, 1);
	for (int bit = 0; bit < 56; bit += 7)
		put_uint(0x80 | ticks >> bit, 1);
	put_uint(ticks >> 56, 1);
}

/* The context ID becomes this thread's, and a timestamp follows. */
static void put_recorded(void)
{
	const uint8_t *at = recorded, *end = at + recorded_size, *id;

	for (; (id = memmem(at, end - at, &recorded_tid, 4)); at = id + 4) {
		put(at, id - at);
		put_uint(gettid(), 4);
	}
	put(at, end - at);
	put_time();
}

static void put_kernel_loop(uint64_t address)
{
	put("\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x01\x00\x04", 16); /* A-Sync, Trace Info, Trace On */
	put_uint(0x85, 1);				       /* an address, with context */
	put_uint((address & ~0xffffull) | (address >> 9 & 0x7f) << 8 | (address >> 2 & 0x7f), 8);
	put_uint(0xb1, 1); /* at EL1, with a context ID */
	put_uint(gettid(), 4);
	put("\xf7\xf7\xf7\xf7\xf6", 5); /* atoms: four taken, one not */
	put_time();
}
#else
static const char psb[] = "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";

static void put_sync(void)
{
	put(psb, 16);
	put_uint(0x19 | __builtin_ia32_rdtsc() << 8, 8);
}

/* Each PSB gains a TSC packet. */
static void put_recorded(void)
{
	const uint8_t *at = recorded, *end = at + recorded_size, *sync;

	for (; (sync = memmem(at, end - at, psb, 16)); at = sync + 16) {
		put(at, sync - at);
		put_sync();
	}
	put(at, end - at);
}

static void put_kernel_loop(uint64_t address)
{
	put_sync();
	put("\x02\x23\x99\x01\xd1", 5); /* PSBEND, 64-bit mode, TIP.PGE */
	put_uint(address, 8);
	put("\x7c\xdd", 2); /* four taken and one not; then an interrupt at the return */
	put_uint(address + 5, 8);
	put_uint(0x01, 1);
}
#endif

static const uint8_t *map_file(const char *path, int *fd)
{
	require((*fd = open(path, O_RDONLY)) >= 0, path);

	const uint8_t *bytes = mmap(NULL, lseek(*fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, *fd, 0);
	require(bytes != MAP_FAILED, path);
	return bytes;
}

static void map_code(const char *path)
{
	int fd;
	const uint8_t *file = map_file(path, &fd);
	const Elf64_Ehdr *header = (const void *)file;
	const Elf64_Phdr *segment = (const void *)(file + header->e_phoff);

	for (int left = header->e_phnum; left--; segment++) {
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			require(mmap((void *)segment->p_vaddr, segment->p_filesz,
				     PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED_NOREPLACE, fd,
				     (off_t)segment->p_offset) != MAP_FAILED,
				path);
	}
}

/* Finds the first buffer, and leaves out its padding by the AUX record before it. */
static void load_trace(const char *path)
{
	const int data_offset_word = 5, aux_record = 11;
	int fd;
	const uint8_t *file = map_file(path, &fd);
	const uint64_t *record = (const void *)(file + ((const uint64_t *)file)[data_offset_word]);

	for (; (uint32_t)*record != AUXTRACE_RECORD; record += (*record >> 48) / 8) {
		if ((uint32_t)*record == (uint32_t)aux_record)
			recorded_size = record[1] + record[2];
	}
	recorded_tid = (int)(record[4] >> 32);
	recorded = (const uint8_t *)(record + 6);
}

static void replay(uint64_t times)
{
	while (times--) {
		put_recorded();
		flush();
		if (rest_ms)
			usleep(1000 * rest_ms);
	}
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* It spins, so that the CPU is busy. After a stall it does not make up for lost time. */
static void feed_bytes(uint64_t total, uint64_t rate)
{
	for (uint64_t part; total; total -= part) {
		double start = rate ? now() : 0;

		packets_size = part = total < 1000 ? total : 1000;
		flush();
		while (rate && now() < start + (double)part / (double)rate)
			continue;
	}
}

static void move_to(uint64_t cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	require(sched_setaffinity(0, sizeof(only), &only) == 0, "sched_setaffinity");
}

__attribute__((noipa)) void *checkpoint(void *unused)
{
	return unused;
}

static void hit_in_thread(void)
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, checkpoint, NULL) && !pthread_join(thread, NULL),
		"thread");
}

static void say(const char *text)
{
	const char *slot = strstr(text, "%d");

	if (slot)
		printf("%.*s%d%s\n", (int)(slot - text), text, gettid(), slot + 2);
	else
		puts(text);
	fflush(stdout);
}

static char **arguments;

static const char *word(void)
{
	require(*arguments, "a step lacks an argument");
	return *arguments++;
}

static uint64_t number(void)
{
	return strtoull(word(), NULL, 0);
}

static void run_step(const char *step)
{
	char line[64];

	if (!strcmp(step, "bytes")) {
		feed_bytes(number(), 0);
	} else if (!strcmp(step, "paced")) {
		uint64_t total = number();

		feed_bytes(total, number());
	} else if (!strcmp(step, "load")) {
		map_code(word());
		load_trace(word());
	} else if (!strcmp(step, "replay")) {
		replay(number());
	} else if (!strcmp(step, "rest")) {
		rest_ms = (unsigned)number();
	} else if (!strcmp(step, "kernel")) {
		put_kernel_loop(number());
		flush();
	} else if (!strcmp(step, "cpu")) {
		move_to(number());
	} else if (!strcmp(step, "hit")) {
		checkpoint(NULL);
	} else if (!strcmp(step, "thread-hit")) {
		hit_in_thread();
	} else if (!strcmp(step, "signal")) {
		kill(getppid(), (int)number());
	} else if (!strcmp(step, "say")) {
		say(word());
	} else {
		require(!strcmp(step, "wait") && fgets(line, sizeof(line), stdin), step);
	}
}

int main(int argc, char **argv)
{
	(void)argc;
	require((device = open("/dev/testpmu", O_WRONLY)) >= 0, "/dev/testpmu");
	for (arguments = argv + 1; *arguments;)
		run_step(word());
	return 0;
}
