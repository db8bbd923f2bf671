#include "base/sort.h"

#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"

struct sorter {
	size_t size; /* of an item */
	hwt_compare_fn *compare;
	char *spare; /* has room for half of them */
};

/* Merges two sorted runs from the back, so it can stop once the second has found its places. */
HWT_INLINE void merge(const struct sorter *s, size_t size, const char *first, char *middle,
		      char *end)
{
	const char *left = middle, *right = mempcpy(s->spare, middle, (size_t)(end - middle));

	while (right > s->spare && left > first) {
		if (s->compare(left - size, right - size) > 0)
			memcpy(end -= size, left -= size, size);
		else
			memcpy(end -= size, right -= size, size);
	}
	memcpy(end - (right - s->spare), s->spare, (size_t)(right - s->spare));
}

/* `count` is at least 2. */
static void sort(const struct sorter *s, char *first, size_t count)
{
	size_t second_count = count / 2, first_count = count - second_count;
	char *middle = first + first_count * s->size, *end = first + count * s->size;

	if (first_count > 1)
		sort(s, first, first_count);
	if (second_count > 1)
		sort(s, middle, second_count);
	if (s->compare(middle - s->size, middle) <= 0)
		return;

	/* With a constant size, a pointer is moved without a call. */
	if (s->size == sizeof(void *))
		merge(s, sizeof(void *), first, middle, end);
	else
		merge(s, s->size, first, middle, end);
}

void hwt_sort(void *items, size_t count, size_t item_size, hwt_compare_fn *compare)
{
	if (count < 2)
		return;

	const struct sorter sorter = { item_size, compare, malloc(count / 2 * item_size) };
	if (sorter.spare)
		sort(&sorter, items, count);
	else
		qsort(items, count, item_size, compare); /* which needs no memory */
	free(sorter.spare);
}
