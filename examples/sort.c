/* A small program to trace: it sorts some numbers in two ways and checks that they agree. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT 500

static __attribute__((noipa)) void insertion_sort(unsigned *numbers, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		unsigned moved = numbers[i];
		size_t at = i;

		for (; at > 0 && numbers[at - 1] > moved; at--)
			numbers[at] = numbers[at - 1];
		numbers[at] = moved;
	}
}

static int compare(const void *a, const void *b)
{
	unsigned x = *(const unsigned *)a, y = *(const unsigned *)b;

	return (x > y) - (x < y);
}

int main(void)
{
	unsigned ours[COUNT], theirs[COUNT], state = 1;

	for (size_t i = 0; i < COUNT; i++)
		ours[i] = theirs[i] = state = state * 1664525 + 1013904223;
	insertion_sort(ours, COUNT);
	qsort(theirs, COUNT, sizeof(*theirs), compare);
	if (memcmp(ours, theirs, sizeof(ours)) != 0)
		return 1;
	printf("sorted %d numbers\n", COUNT);
	return 0;
}
