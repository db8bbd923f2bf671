/*
 * A stable merge sort, for lists that are mostly in order already, as records, symbols and unwind
 * tables are. It moves only the items that are out of place, where qsort() moves them all.
 */
#pragma once

#include <stddef.h>

typedef int hwt_compare_fn(const void *a, const void *b);

void hwt_sort(void *items, size_t count, size_t item_size, hwt_compare_fn *compare);
