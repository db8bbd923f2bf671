/*
 * workload [ROUNDS [THREADS]]
 *
 * A branchy mix of C library calls. Each round is the same work, and each thread does them all.
 */
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORDS 2000
#define MOST_THREADS 64

static __thread unsigned state = 1;
static long rounds;

static unsigned next_random(void)
{
	state = state * 1664525 + 1013904223;
	return state >> 8;
}

static int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static unsigned long round_of_work(void)
{
	char *words[WORDS], text[64];
	unsigned long sum = 0;

	for (size_t i = 0; i < WORDS; i++) {
		unsigned number = next_random();

		snprintf(text, sizeof(text), "%u-%x.%s", number % 100000, next_random(),
			 number & 64 ? "c" : "txt");
		words[i] = strdup(text);
		if (!words[i])
			exit(1);
	}
	qsort(words, WORDS, sizeof(*words), compare);
	for (size_t i = 0; i < WORDS; i++) {
		sum += strtoul(words[i], NULL, 10) + (fnmatch("[1-4]?[0-9]*", words[i], 0) == 0);
		free(words[i]);
	}
	return sum;
}

static void *work(void *result)
{
	unsigned long sum = 0;

	for (long round = 0; round < rounds; round++)
		sum += round_of_work();
	printf("%lu\n", sum);
	return result;
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	pthread_t threads[MOST_THREADS];

	rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	for (long i = 1; i < count; i++) {
		if (i == MOST_THREADS || pthread_create(&threads[i], NULL, work, NULL) != 0)
			return 1;
	}
	work(NULL);
	for (long i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
