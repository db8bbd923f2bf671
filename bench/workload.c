/* A branchy mix of C library calls. Each round, of as many as the argument says, is the same work.
 */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORDS 2000

static unsigned state = 1;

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

int main(int argc, char **argv)
{
	unsigned long sum = 0;

	for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--)
		sum += round_of_work();
	printf("%lu\n", sum);
	return 0;
}
