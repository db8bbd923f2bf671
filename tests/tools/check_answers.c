/*
 * Checks decoded branches against the instructions that QEMU executed.
 *
 *     hwtrace decode --per-thread -F tid,flags,ip,addr | check-answers FOLDER
 *
 * FOLDER comes from `record --known-answer`. Every jump in QEMU's list must be a decoded branch,
 * and the other way round. It prints the number of instructions completed and of branches taken. It
 * shares no code with hwtrace.
 */
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIZE_AT 56

static FILE *answers;
static uint64_t address, size; /* of the next instruction that QEMU ran; size 0 after the last */
static uint64_t ip;	       /* where the decoded flow is */
static bool was_interrupted;
static uint64_t instructions, branches;
static char line[256];

static void require(bool holds, const char *complaint)
{
	if (holds)
		return;
	fprintf(stderr,
		"%s: the flow is at %#" PRIx64 ", QEMU at %#" PRIx64 ", and the line is: %s\n",
		complaint, ip, address, line);
	exit(1);
}

static void next_answer(void)
{
	uint64_t word;

	if (fread_unlocked(&word, sizeof(word), 1, answers) != 1)
		word = 0;
	address = word & ((UINT64_C(1) << SIZE_AT) - 1);
	size = word >> SIZE_AT;
}

static void complete_instruction(void)
{
	require(size && address == ip, "QEMU ran something else");
	ip += size;
	instructions++;
	next_answer();
}

static void run_until(uint64_t stop)
{
	while (ip != stop)
		complete_instruction();
}

/* QEMU lists an instruction when it starts, even if a fault or signal then takes it back. */
static void drop_unfinished(uint64_t resumed_at)
{
	if (was_interrupted && size && address == ip && resumed_at != ip)
		next_answer();
	was_interrupted = false;
}

static void check_line(const char *kind, uint64_t from, uint64_t to)
{
	if (strncmp(kind, "tr strt", 7) == 0) {
		drop_unfinished(to);
		ip = to;
		return;
	}
	run_until(from);
	was_interrupted = strncmp(kind, "tr end  async", 13) == 0;
	if (was_interrupted)
		return;
	complete_instruction();
	branches++;
	ip = to;
}

static void finish_thread(void)
{
	if (!answers)
		return;
	drop_unfinished(0);
	require(!size, "QEMU ran more");
	fclose(answers);
}

static void start_thread(const char *folder, long tid)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%ld", folder, tid);
	answers = fopen(path, "rb");
	require(answers, "QEMU ran no such thread");
	next_answer();
}

static size_t count_threads(const char *folder)
{
	DIR *listing = opendir(folder);
	size_t count = 0;

	require(listing, "there are no answers");
	for (const struct dirent *entry; (entry = readdir(listing));)
		count += entry->d_name[0] != '.';
	closedir(listing);
	return count;
}

int main(int argc, char **argv)
{
	const size_t kind_width = 21;
	size_t threads = 0;
	long current = -1;

	require(argc == 2, "usage: check-answers FOLDER");
	while (fgets(line, sizeof(line), stdin)) {
		char *kind, *arrow = strstr(line, "=>");
		long tid = strtol(line, &kind, 10);

		require(tid > 0 && arrow, "this is no branch");
		if (tid != current) {
			require(tid > current, "threads are out of order");
			finish_thread();
			start_thread(argv[1], current = tid);
			threads++;
		}
		kind += strspn(kind, " ");
		check_line(kind, strtoull(kind + kind_width, NULL, 16),
			   strtoull(arrow + 2, NULL, 16));
	}
	finish_thread();
	require(threads && threads == count_threads(argv[1]), "QEMU ran other threads too");
	printf("%" PRIu64 " %" PRIu64 "\n", instructions, branches);
	return 0;
}
